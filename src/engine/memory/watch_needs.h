#pragma once

#include "engine/memory/memory_plan.h"

namespace stillframe {

/// The most frames that an event is described from.
inline constexpr int kFramesToDescribe = 4;

inline bool keeps_frames(const WatchOptions& options) {
  return options.describe || options.thumbnails;
}

/// A watch shows each frame to the model as one small image.
inline MediaOptions watched_image_options() { return {.image_detail = ImageDetail::kLow}; }

/// What the vision encoder takes of a frame of this size.
SliceShape watched_slice(const Family& family, Size source);

/// The memory that a watch holds for as long as it runs. Its descriptions are requests like any
/// other.
struct WatchNeeds {
  std::int64_t on_host = 0;
  std::int64_t on_device = 0;  ///< 0 unless the device has memory of its own.
};

/// `described` is how many questions have their events described.
WatchNeeds watch_needs(const MemoryPlan& memory, Size source, SliceShape slice, int described = 1,
                       int threads = 1);

}  // namespace stillframe
