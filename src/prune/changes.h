#pragma once

#include <span>
#include <vector>

#include "media/image.h"

namespace stillframe {

/// Follows one video's slices in order. A patch is compared with its pixels when it last counted as
/// changed, not with the slice before, so that slow drift is caught too.
///
/// A camera adjusts its exposure whenever something comes into view. So a patch has not changed if
/// it has only brightened or darkened along with the whole picture, by up to a tenth.
class ChangeDetector {
 public:
  /// `threshold` is a root-mean-square difference, in levels of 255.
  ChangeDetector(int patch_size, double threshold);

  /// For each patch, row by row, whether it changed; all did in the first slice. `frames` are those
  /// of one slice, all of one size, and a patch has changed if it has in any of them. The last
  /// slice may have fewer frames than the first.
  std::vector<bool> next(std::span<const Image> frames);

  /// Makes a patch compare with its pixels in `frames`, which `next` was last given.
  void refresh(std::span<const Image> frames, int patch);

 private:
  /// Of a patch's reference.
  struct Light {
    double level;     ///< Its brightness.
    double exposure;  ///< Of the whole picture then, against the first.
  };

  double estimate_exposure() const;
  /// From its reference, both as that is and times `gain`.
  bool differs(std::span<const Image> frames, int patch, float gain) const;

  int patch_size_;
  double threshold_;
  std::vector<Image> reference_;
  std::vector<Light> lights_;
  // Of the latest slice.
  std::vector<double> levels_;
  double exposure_ = 1;
};

/// How much there is to see in a slice: the variance of a channel within a patch, on average.
double detail_of(std::span<const Image> frames, int patch_size);

/// For each block of `merge_size` by `merge_size` patches, row by row, whether any of them changed.
std::vector<bool> changed_tokens(const std::vector<bool>& changed_patches, Size patch_grid,
                                 int merge_size);

}  // namespace stillframe
