#pragma once

#include <cstdint>
#include <optional>

#include "base/numbers.h"
#include "media/image.h"
#include "stillframe/media.h"

namespace stillframe {

struct MediaLimit {
  int count = 999;  ///< To a prompt.
  // These two only size the plan. Larger media is served if it fits all the same.
  std::optional<Size> size{};
  std::optional<int> frames{};
};

/// What a server is to be ready for.
struct Workload {
  MediaOptions media{};
  MediaLimit images{};
  MediaLimit videos{};
  std::int64_t largest_body = 128 * kMebibyte;
  int queue_length = 256;  ///< Requests in progress, beyond those that can run at once.

  const MediaLimit& limit(MediaKind kind) const {
    return kind == MediaKind::kImage ? images : videos;
  }

  /// The largest picture or frame to plan for: 50 million pixels, or 4K.
  Size source_size(MediaKind kind) const {
    return limit(kind).size.value_or(kind == MediaKind::kImage ? Size{8192, 6144}
                                                               : Size{3840, 2160});
  }
};

}  // namespace stillframe
