#pragma once

#include <cstdint>
#include <optional>

#include "base/numbers.h"
#include "media/image.h"
#include "stillframe/media.h"

namespace stillframe {

struct MediaLimit {
  int count = 999;  ///< The most in one prompt.
  // These two only size the plan. Larger media is still served if it fits.
  std::optional<Size> size{};
  std::optional<int> frames{};
};

/// The requests that a server's memory plan must leave room for.
struct Workload {
  MediaOptions media{};
  MediaLimit images{};
  MediaLimit videos{};
  std::int64_t largest_body = 128 * kMebibyte;
  int queue_length = 256;  ///< How many requests may wait, beyond those that run.

  const MediaLimit& limit(MediaKind kind) const {
    return kind == MediaKind::kImage ? images : videos;
  }

  /// The largest source to plan memory for. By default, 64 megapixels for an image, and 4K for
  /// video.
  Size source_size(MediaKind kind) const {
    return limit(kind).size.value_or(kind == MediaKind::kImage ? Size{9248, 6936}
                                                               : Size{3840, 2160});
  }
};

}  // namespace stillframe
