#pragma once

#include <cstdint>

#include "media/source.h"

namespace stillframe {

struct LengthEstimate {
  std::int64_t frames = 0;
  double seconds = 0;
};

/// From the packets at the two ends of a video, without reading what lies between. `seconds` is
/// never too high, whatever the header states. `frames` takes the rate of the start for all of it.
LengthEstimate estimate_length(const Source& source);

}  // namespace stillframe
