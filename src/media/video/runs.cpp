#include "media/video/runs.h"

#include <algorithm>

namespace stillframe {
namespace {

/// The keyframe from which `target` can be decoded. In an open GOP, a frame that is stored after a
/// keyframe but shown before it may refer to the previous GOP, so decoding starts there.
int entry_point(const VideoIndex& index, int target) {
  const std::vector<VideoIndex::Packet>& packets = index.packets;
  int entry = target;
  while (entry > index.first_keyframe &&
         !(packets[entry].keyframe && packets[entry].start <= packets[target].start)) {
    --entry;
  }
  return entry;
}

bool has_open_gops(const VideoIndex& index) {
  const auto opens = [](const VideoIndex::Packet& packet, const VideoIndex::Packet& next) {
    return packet.keyframe && next.start < packet.start;
  };
  return std::ranges::adjacent_find(index.packets, opens) != index.packets.end();
}

Run run_to(const VideoIndex& index, int target, bool is_open) {
  const auto past_reordering = [&](int packet) {
    constexpr int kMaxReordering = 16;
    return std::min(packet + kMaxReordering, static_cast<int>(index.packets.size()) - 1);
  };
  const int entry = entry_point(index, target);
  // Without display times we cannot tell which frames refer to the previous GOP, so we start one
  // GOP earlier. We also end later, because the frame shown at the target's position may be stored
  // after it.
  if (!index.has_display_times) {
    return {entry_point(index, std::max(entry - 1, index.first_keyframe)), past_reordering(target)};
  }
  // FFmpeg's H.264 decoder drops the frames after an open GOP's keyframe as incomplete if the run
  // ends before that keyframe has been output. So the run extends past the reordering delay.
  return {entry, is_open && target != entry ? std::max(target, past_reordering(entry)) : target};
}

}  // namespace

std::vector<Run> plan_runs(const VideoIndex& index, std::span<const int> wanted_packets,
                           int shortest_gap) {
  if (wanted_packets.empty()) return {};
  const bool is_open = has_open_gops(index);
  std::vector<Run> needs;
  for (const int packet : wanted_packets) needs.push_back(run_to(index, packet, is_open));
  const int last_wanted = std::ranges::max(wanted_packets);
  for (int packet = index.first_keyframe; packet < last_wanted; ++packet) {
    if (index.packets[packet].has_codec_parameters)
      needs.push_back({entry_point(index, packet), packet});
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
