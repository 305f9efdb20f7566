#pragma once

#include <cstdint>
#include <vector>

#include "models/layout.h"
#include "prune/changes.h"

namespace stillframe {

/// One slice's pictures, and what has changed in them.
struct DecodedSlice {
  int index;
  std::vector<Image> frames;
  // Of a video, each ascending and counted within the slice:
  std::vector<int> changed_tokens{};      ///< What the `changed` pruner keeps.
  std::vector<int> patches_with_reuse{};  ///< What reuse asks the `PatchCache` to encode.
};

/// What the pixels of a whole item say.
struct Survey {
  std::uint64_t seed = 0;  ///< For a pruner.
  // Of a video:
  std::vector<bool> changed_tokens{};
  std::int64_t changed_patches = 0;
  std::int64_t patches_with_reuse = 0;
};

struct SurveyOptions {
  bool is_video;
  bool reuses;
  double threshold;  ///< See `MediaOptions::video_reuse_threshold`.
  bool needs_seed;
};

/// Finds the changes in an item's slices as they are decoded.
class Surveyor {
 public:
  Surveyor(const MediaLayout& layout, const SurveyOptions& options)
      : shape_(layout.slice),
        slices_(layout.slices),
        options_(options),
        tracker_(shape_.patch_size, options.threshold) {}

  /// Takes the frames of the next slice.
  DecodedSlice add(std::vector<Image> frames);
  Survey finish() &&;

 private:
  void find_changes(DecodedSlice& slice);

  SliceShape shape_;
  int slices_;
  SurveyOptions options_;
  ChangeTracker tracker_;
  int next_index_ = 0;
  bool has_moved_ = false;  // Whether any token has changed since the first slice.
  Survey survey_;
};

}  // namespace stillframe
