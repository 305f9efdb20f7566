#pragma once

#include <optional>
#include <span>
#include <vector>

#include "media/image.h"
#include "prune/reference_pixels.h"

namespace stillframe {

/// What is new in one slice of a video. Patches are numbered row by row.
struct SliceChanges {
  /// For each patch, whether it differs from its pixels when it last changed.
  std::vector<bool> changed;
  /// The patches that reuse encodes again, ascending: those that differ from their pixels when they
  /// were last planned, and their neighbours. After a cut, with a moving camera, or when the
  /// scene's subject comes or goes, that is all of them.
  std::vector<int> planned;
};

/// Change detection for the `changed` pruner and for reuse, from the pixels alone. The rule is
/// explained in docs/reuse.md.
class ChangeTracker {
 public:
  /// `threshold` is a root-mean-square difference, on the 0 to 255 scale of a pixel.
  ChangeTracker(int patch_size, double threshold);

  /// Takes the frames of a video's next slice. In the first slice, every patch is new. All frames
  /// have one size, and the last slice may have fewer frames than the others.
  SliceChanges next(std::span<const Image> frames);

 private:
  SliceChanges start(const MeasuredSlice& first);
  /// A full slice with the camera's shake undone, or nothing if it did not shake.
  std::vector<Image> steadied(std::span<const Image> frames) const;
  std::vector<int> plan(const MeasuredSlice& slice, const std::vector<bool>& stale);

  int patch_size_;
  double threshold_;
  int depth_ = 0;  // The number of frames in the first slice.
  // There are two references because reuse also updates patches that have not changed.
  std::optional<ReferencePixels> last_changed_;
  std::optional<ReferencePixels> last_planned_;
  double scene_detail_ = 0;  // The detail of the last slice that was planned whole.
};

/// For each token, row by row, whether any of its `merge_size` x `merge_size` patches changed.
std::vector<bool> changed_tokens(const std::vector<bool>& changed_patches, Size patch_grid,
                                 int merge_size);

}  // namespace stillframe
