#pragma once

#include <optional>

#include "media/byte_source.h"
#include "media/probe.h"

namespace stillframe {

struct ScanOptions {
  std::optional<int> track{};  ///< As for `probe`.
  /// Whether the source is known to be only the start of a video, which needs no warning.
  bool is_partial = false;
};

/// Describes a video from its packets and its first frame. A header's frame count and length may be
/// missing or wrong.
MediaInfo scan_video(const ByteSource& source, const ScanOptions& options = {});

}  // namespace stillframe
