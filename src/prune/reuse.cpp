#include "prune/reuse.h"

#include <algorithm>

#include "base/indices.h"

namespace stillframe {
namespace {

/// Past this share, the few patches left would save little and describe a scene that is gone.
constexpr double kFallbackShare = 0.8;

/// When the one thing worth seeing comes or goes, every patch of a plain background changes its
/// meaning: those of an empty road would go on speaking of a car.
constexpr double kNewSceneRatio = 1.6;
constexpr double kLeastDetail = 4;  // Keeps the noise of a blank picture out of that ratio.

/// A thing's edge may reach into the next patch by too little to count as a change there.
std::vector<int> with_neighbours(const std::vector<bool>& changed, Size grid) {
  const auto has_changed = [&](int row, int column) {
    return row >= 0 && row < grid.height && column >= 0 && column < grid.width &&
           changed[row * grid.width + column];
  };
  std::vector<int> patches;
  for (int row = 0; row < grid.height; ++row) {
    for (int column = 0; column < grid.width; ++column) {
      if (has_changed(row, column) || has_changed(row - 1, column) ||
          has_changed(row + 1, column) || has_changed(row, column - 1) ||
          has_changed(row, column + 1)) {
        patches.push_back(row * grid.width + column);
      }
    }
  }
  return patches;
}

}  // namespace

std::vector<int> ReusePlanner::next(std::span<const Image> frames) {
  const Size pixels = frames.front().size;
  const std::vector<bool> changed = detector_.next(frames);
  std::vector<int> patches =
      with_neighbours(changed, {pixels.width / patch_size_, pixels.height / patch_size_});
  if (patches.empty()) return patches;
  const double detail = kLeastDetail + detail_of(frames, patch_size_);
  const bool is_new_scene =
      std::max(detail / scene_detail_, scene_detail_ / detail) > kNewSceneRatio;
  if (is_new_scene ||
      static_cast<double>(patches.size()) > kFallbackShare * static_cast<double>(changed.size())) {
    patches = indices_below(changed.size());
    scene_detail_ = detail;
  }
  for (const int patch : patches) detector_.refresh(frames, patch);
  return patches;
}

}  // namespace stillframe
