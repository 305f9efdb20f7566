#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/layout.h"
#include "prune/reuse.h"

namespace stillframe {

/// What an item's pixels say before any is encoded.
struct Survey {
  std::uint64_t seed = 0;  ///< For a pruner.

  // Of a video:
  std::vector<bool> changed_tokens{};
  std::int64_t changed_patches = 0;
  std::vector<std::vector<int>> planned_patches{};  ///< Of each slice, for a `PatchCache`.
  std::int64_t patches_with_reuse = 0;              ///< That it will then encode.
  /// Those over the planned patches, and all of the last slice unless the video stands still.
  std::vector<bool> changed_tokens_with_reuse{};
};

/// Surveys an item's slices as they are decoded.
class Surveyor {
 public:
  Surveyor(SliceShape shape, MediaKind kind, double threshold)
      : shape_(shape),
        is_video_(kind == MediaKind::kVideo),
        changes_(shape.patch_size, threshold),
        reuse_(shape.patch_size, threshold) {}

  void add(std::span<const Image> frames);
  Survey finish() &&;

 private:
  SliceShape shape_;
  bool is_video_;
  // Each keeps pixels of its own: from when a patch last changed, and when it was last listed.
  ChangeDetector changes_;
  ReusePlanner reuse_;
  Survey survey_;
};

}  // namespace stillframe
