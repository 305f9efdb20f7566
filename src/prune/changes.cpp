#include "prune/changes.h"

#include <algorithm>

#include "base/error.h"
#include "base/indices.h"
#include "prune/shake.h"

namespace stillframe {
namespace {

/// If more than this share of a slice is planned, all of it is. Reusing the rest would save little,
/// and its cached outputs would describe a scene that is gone.
constexpr double kFallbackShare = 0.8;

/// All of a slice is also planned if its detail rises or falls by this factor, as when the only
/// object in view comes or goes. Through attention, the patches of a plain background describe that
/// object too: those of an empty road would go on describing a car that has left.
constexpr double kNewSceneRatio = 1.6;
constexpr double kDetailOffset = 4;  // Keeps the noise of a blank picture out of that ratio.

/// The changed patches and the four neighbours of each, because an object's edge may reach into the
/// next patch by too little to pass the threshold there.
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

ChangeTracker::ChangeTracker(int patch_size, double threshold)
    : patch_size_(patch_size), threshold_(threshold) {
  expect(patch_size > 0, "a positive patch size");
  expect(threshold >= 0, "a change threshold of 0 or more");
}

SliceChanges ChangeTracker::next(std::span<const Image> frames) {
  if (!last_changed_) {
    depth_ = static_cast<int>(frames.size());
    return start({frames, depth_, patch_size_});
  }
  const std::vector<Image> moved = steadied(frames);
  const MeasuredSlice slice(moved.empty() ? frames : moved, depth_, patch_size_);
  last_changed_->advance(slice);
  last_planned_->advance(slice);
  std::vector<bool> changed(slice.patches());
  std::vector<bool> stale(slice.patches());
  for (int patch = 0; patch < slice.patches(); ++patch) {
    // Two references that were taken from one slice are equal, so one comparison serves both.
    const bool is_shared = last_changed_->source_slice(patch) == last_planned_->source_slice(patch);
    const bool differs = last_changed_->differs(slice, patch);
    const bool differs_from_planned = is_shared ? differs : last_planned_->differs(slice, patch);
    changed[patch] = differs && last_changed_->differs_at_new_exposure(slice, patch);
    stale[patch] = differs_from_planned && last_planned_->differs_at_new_exposure(slice, patch);
    if (changed[patch]) last_changed_->update(slice, patch);
  }
  return {std::move(changed), plan(slice, stale)};
}

SliceChanges ChangeTracker::start(const MeasuredSlice& first) {
  last_changed_.emplace(first, threshold_);
  last_planned_.emplace(first, threshold_);
  scene_detail_ = kDetailOffset + first.detail();
  return {std::vector(first.patches(), true), indices_below(first.patches())};
}

std::vector<Image> ChangeTracker::steadied(std::span<const Image> frames) const {
  const auto frame = [&](int i) -> const Image& {
    return frames[std::min<int>(i, frames.size() - 1)];
  };
  std::vector<Image> slice;
  for (int i = 0; i < depth_; ++i) {
    auto moved = undo_shake(frame(i), last_planned_->frame(i), patch_size_, threshold_);
    if (!moved) continue;
    while (std::ssize(slice) < depth_) slice.push_back(frame(static_cast<int>(slice.size())));
    slice[i] = *std::move(moved);
  }
  return slice;
}

std::vector<int> ChangeTracker::plan(const MeasuredSlice& slice, const std::vector<bool>& stale) {
  std::vector<int> patches = with_neighbours(stale, slice.grid);
  if (patches.empty()) return patches;
  const double detail = kDetailOffset + slice.detail();
  const bool is_new_scene =
      std::max(detail / scene_detail_, scene_detail_ / detail) > kNewSceneRatio;
  if (is_new_scene || static_cast<double>(patches.size()) > kFallbackShare * slice.patches()) {
    patches = indices_below(slice.patches());
    scene_detail_ = detail;
  }
  for (const int patch : patches) last_planned_->update(slice, patch);
  return patches;
}

std::vector<bool> changed_tokens(const std::vector<bool>& changed_patches, Size patch_grid,
                                 int merge_size) {
  const auto [columns, rows] = patch_grid;
  expect(std::ssize(changed_patches) == rows * columns, "a flag for each patch");
  expect(merge_size > 0 && rows % merge_size == 0 && columns % merge_size == 0,
         "patches to merge into whole tokens");

  const int token_columns = columns / merge_size;
  std::vector<bool> changed(static_cast<std::size_t>(rows / merge_size) * token_columns);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      if (!changed_patches[row * columns + column]) continue;
      changed[row / merge_size * token_columns + column / merge_size] = true;
    }
  }
  return changed;
}

}  // namespace stillframe
