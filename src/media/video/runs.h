#pragma once

#include <span>
#include <vector>

#include "media/video/index.h"

namespace stillframe {

/// A range of packets, both ends included, that can be decoded after a seek to its first.
struct Run {
  int first = 0;
  int last = 0;

  bool operator==(const Run&) const = default;
};

/// Plans the runs, in order, that decode all of `wanted_packets`. Runs that are fewer than
/// `shortest_gap` packets apart are merged, since decoding the gap is cheaper than seeking.
///
///     packets   K . . w . . K . . . . . K . w . w . K . .     K keyframe, w wanted
///     runs      [-----]                 [-------]
std::vector<Run> plan_runs(const VideoIndex& index, std::span<const int> wanted_packets,
                           int shortest_gap);

}  // namespace stillframe
