#pragma once

#include <cstdint>

#include "media/byte_source.h"
#include "media/video/index.h"

namespace stillframe {

struct LengthEstimate {
  std::int64_t frames = 0;
  double seconds = 0;
};

/// From the packets at the two ends of a video, without reading what lies between. It takes
/// the rate of the start for all of it. Nothing is estimated if the file is far too small to be
/// that long, since its clock may have jumped.
LengthEstimate estimate_length(const ByteSource& source, TrackChoice track);

}  // namespace stillframe
