#pragma once

#include <optional>

#include "media/byte_source.h"
#include "media/probe.h"

namespace stillframe {

struct ScanOptions {
  std::optional<int> track{};  ///< See `probe`.
  /// Set if the source is known to be only the start of a video, so that truncation gives no
  /// warning.
  bool is_partial = false;
  /// Takes no gap in the timestamps for a jump of the clock. That is right for a camera which
  /// records only while something moves.
  bool keeps_gaps = false;
};

/// Probes a video by indexing all its packets and decoding its first frame. The header's frame
/// count and duration are not used, since they may be missing or wrong.
MediaInfo scan_video(const ByteSource& source, const ScanOptions& options = {});

}  // namespace stillframe
