#pragma once

#include <span>
#include <vector>

#include "media/image.h"

namespace stillframe {

/// One slice of a video, with the brightness of each patch. It does not own the frames.
struct MeasuredSlice {
  /// If there are fewer `frames` than `depth`, the last repeats, as it does in the vision encoder.
  MeasuredSlice(std::span<const Image> slice_frames, int slice_depth, int patch_side);

  const Image& frame(int index) const;
  int patches() const { return grid.width * grid.height; }
  /// How much texture it has: the variance of a channel within a patch, on average.
  double detail() const;

  std::span<const Image> frames;
  int depth;       ///< The number of frames in a full slice.
  int patch_size;  ///< The side of a patch, in pixels.
  Size grid;       ///< In whole patches. Pixels beyond those never reach the vision encoder.
  std::vector<double> brightness;
};

/// The pixels that each patch of a video is compared with. A patch keeps its reference until it is
/// updated, so slow drift adds up and is detected, which it would not be from slice to slice.
///
/// A camera's auto-exposure reacts whenever something comes into view. So this also follows the
/// exposure, in order to forgive a patch that only brightened or darkened with the whole picture.
class ReferencePixels {
 public:
  /// `threshold` is a root-mean-square difference, on the 0 to 255 scale of a pixel.
  ReferencePixels(const MeasuredSlice& first, double threshold);

  /// Moves on to the next slice and estimates its exposure. The calls below take the same slice.
  void advance(const MeasuredSlice& slice);

  /// Whether the patch differs from its reference by more than the threshold, in any frame.
  bool differs(const MeasuredSlice& slice, int patch) const;
  /// The same test, after scaling the reference by the change in exposure, up to 10%.
  bool differs_at_new_exposure(const MeasuredSlice& slice, int patch) const;

  /// Makes the patch's current pixels its reference.
  void update(const MeasuredSlice& slice, int patch);
  const Image& frame(int index) const { return frames_[index]; }
  /// The index of the slice that the patch's reference was taken from.
  int source_slice(int patch) const { return sources_[patch].slice; }

 private:
  /// When and in what light a patch's reference was taken.
  struct Source {
    int slice;
    double brightness;
    double exposure;
  };

  bool differs_from(const MeasuredSlice& slice, int patch, const auto& expected) const;

  double threshold_;
  std::vector<Image> frames_;
  std::vector<Source> sources_;
  int slice_ = 0;
  double exposure_ = 1;  // The current slice's, relative to the first slice's.
};

}  // namespace stillframe
