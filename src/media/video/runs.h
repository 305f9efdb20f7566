#pragma once

#include <span>
#include <vector>

#include "media/video/index.h"

namespace stillframe {

/// Consecutive packets that are decoded without the ones before them.
struct Run {
  int first = 0;
  int last = 0;

  bool operator==(const Run&) const = default;
};

/// The runs, in order, that reach every one of `wanted_packets`. A gap of fewer than `shortest_gap`
/// packets is decoded through.
///
///     packets   K . . w . . K . . . . . K . w . w . K . .     K keyframe, w wanted
///     runs      [-----]                 [-------]
std::vector<Run> plan_runs(const VideoIndex& index, std::span<const int> wanted_packets,
                           int shortest_gap);

}  // namespace stillframe
