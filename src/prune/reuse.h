#pragma once

#include <span>
#include <vector>

#include "prune/changes.h"

namespace stillframe {

/// Decides, from the pixels alone, which patches of each slice of a video are encoded again.
class ReusePlanner {
 public:
  ReusePlanner(int patch_size, double threshold)
      : patch_size_(patch_size), detector_(patch_size, threshold) {}

  /// Ascending: the patches that differ from when they were last listed, and those beside them. All
  /// of them at first, after a cut, with a moving camera, and when the scene's subject comes or
  /// goes.
  std::vector<int> next(std::span<const Image> frames);

 private:
  int patch_size_;
  ChangeDetector detector_;
  double scene_detail_ = 1;  // Of the last slice that was listed whole.
};

}  // namespace stillframe
