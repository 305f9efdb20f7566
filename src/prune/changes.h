#pragma once

#include <span>
#include <vector>

#include "media/image.h"

namespace stillframe {

/// Follows one video's slices in order. A patch is compared with its pixels when it last counted as
/// changed, not with the slice before, so that slow drift is caught too.
class ChangeDetector {
 public:
  /// `threshold` is a root-mean-square difference, in levels of 255.
  ChangeDetector(int patch_size, double threshold);

  /// For each patch, row by row, whether it changed; all did in the first slice. `frames` are those
  /// of one slice, all of one size, and a patch has changed if it has in any of them. The last
  /// slice may have fewer frames than the first.
  std::vector<bool> next(std::span<const Image> frames);

  /// Makes the patch compare with these pixels from now on, as if it had changed.
  void refresh(std::span<const Image> frames, int patch);

 private:
  int patch_size_;
  double threshold_;
  std::vector<Image> reference_;
};

/// For each block of `merge_size` by `merge_size` patches, row by row, whether any of them changed.
std::vector<bool> changed_tokens(const std::vector<bool>& changed_patches, Size patch_grid,
                                 int merge_size);

}  // namespace stillframe
