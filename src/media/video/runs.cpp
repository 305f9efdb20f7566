#include "media/video/runs.h"

#include <algorithm>

namespace stillframe {
namespace {

/// A frame stored after a keyframe but shown before it may refer to the group before, so it starts
/// from that group's keyframe.
int entry_point(std::span<const VideoIndex::Packet> packets, int target) {
  int entry = target;
  while (entry > 0 && !(packets[entry].keyframe && packets[entry].start <= packets[target].start)) {
    --entry;
  }
  return entry;
}

}  // namespace

std::vector<Run> plan_runs(std::span<const VideoIndex::Packet> packets,
                           std::span<const int> wanted_packets, int shortest_gap) {
  if (wanted_packets.empty()) return {};
  std::vector<Run> needs;
  for (const int packet : wanted_packets) needs.push_back({entry_point(packets, packet), packet});
  const int last_wanted = std::ranges::max(wanted_packets);
  for (int packet = 0; packet < last_wanted; ++packet) {
    if (packets[packet].sets_up_decoder) needs.push_back({entry_point(packets, packet), packet});
  }
  std::ranges::sort(needs, {}, &Run::first);

  std::vector<Run> runs;
  for (const Run& need : needs) {
    if (!runs.empty() && need.first - runs.back().last - 1 < shortest_gap) {
      runs.back().last = std::max(runs.back().last, need.last);
    } else {
      runs.push_back(need);
    }
  }
  return runs;
}

}  // namespace stillframe
