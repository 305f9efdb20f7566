#pragma once

#include "prune/changes.h"

// The two halves of `ChangeTracker`, each of which runs all of it. Use that instead.
namespace stillframe {

struct ChangeDetector : ChangeTracker {
  using ChangeTracker::ChangeTracker;
  std::vector<bool> next(std::span<const Image> frames) {
    return ChangeTracker::next(frames).changed;
  }
};

struct ReusePlanner : ChangeTracker {
  using ChangeTracker::ChangeTracker;
  std::vector<int> next(std::span<const Image> frames) {
    return ChangeTracker::next(frames).planned;
  }
};

}  // namespace stillframe
