#pragma once

#include <optional>
#include <vector>

#include "feed/motion_gate.h"
#include "models/layout.h"
#include "prune/changes.h"

namespace stillframe {

/// Chooses the patches of each frame that a watch encodes. It follows the rule of reuse, with a
/// threshold that rises with the camera's noise, and adds whatever the motion gate has seen, which
/// in the dark may be fainter than any threshold on pixels.
class PatchPlanner {
 public:
  explicit PatchPlanner(SliceShape shape) : shape_(shape) {}

  /// `picture` has the slice's size, and `noise` is the gate's. The patches are ascending.
  std::vector<int> plan(const Image& picture, const feed::Change& change, float noise);
  std::vector<int> plan_whole(const Image& picture, float noise);

  /// Whether the last frame was encoded whole, so that its answers owe nothing to reuse.
  bool is_exact() const { return partial_frames_ == 0; }

 private:
  SliceShape shape_;
  std::optional<ChangeTracker> tracker_;
  int partial_frames_ = 0;  // Since the last whole one.
};

}  // namespace stillframe
