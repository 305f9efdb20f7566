#pragma once

#include <cstdint>

#include "media/byte_source.h"
#include "media/video/index.h"

namespace stillframe {

struct LengthEstimate {
  std::int64_t frames = 0;
  double seconds = 0;
};

/// Estimates a video's length from the packets at its two ends, assuming the frame rate of its
/// start, so that an overlong video is refused without being read. Returns zeros if the file is far
/// too small for that length, since its clock may then have jumped.
LengthEstimate estimate_length(const ByteSource& source, TrackChoice track);

}  // namespace stillframe
