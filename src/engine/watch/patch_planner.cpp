#include "engine/watch/patch_planner.h"

#include <algorithm>

namespace stillframe {
namespace {

/// In a scene that never comes to rest, this bounds how far the patch cache can drift.
constexpr int kMostPartialFrames = 30;

/// The model's pixels are smaller than a thumbnail's, and so average less of the noise out.
constexpr double kThresholdOverNoise = 4;

}  // namespace

std::vector<int> PatchPlanner::plan(const Image& picture, const feed::Change& change, float noise) {
  if (!tracker_ || partial_frames_ >= kMostPartialFrames) return plan_whole(picture, noise);
  std::vector<bool> is_planned(shape_.patches());
  for (const int patch : tracker_->next({&picture, 1}).planned) is_planned[patch] = true;

  const Size patches = shape_.patch_grid();
  const Size cells = change.grid;
  for (int cell = 0; cell < std::ssize(change.cells); ++cell) {
    if (!change.cells[cell]) continue;
    const int x = cell % cells.width;
    const int y = cell / cells.width;
    for (int row = y * patches.height / cells.height; row * cells.height < (y + 1) * patches.height;
         ++row) {
      for (int column = x * patches.width / cells.width;
           column * cells.width < (x + 1) * patches.width; ++column) {
        is_planned[row * patches.width + column] = true;
      }
    }
  }

  std::vector<int> planned;
  for (int patch = 0; patch < shape_.patches(); ++patch) {
    if (is_planned[patch]) planned.push_back(patch);
  }
  if (std::ssize(planned) == shape_.patches()) return plan_whole(picture, noise);
  ++partial_frames_;
  return planned;
}

std::vector<int> PatchPlanner::plan_whole(const Image& picture, float noise) {
  partial_frames_ = 0;
  const double threshold =
      std::max(MediaOptions().video_reuse_threshold, kThresholdOverNoise * noise);
  return tracker_.emplace(shape_.patch_size, threshold).next({&picture, 1}).planned;
}

}  // namespace stillframe
