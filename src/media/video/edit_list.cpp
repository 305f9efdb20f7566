#include "media/video/edit_list.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"

namespace stillframe {
namespace {

double media_end(const Edit& edit) { return edit.media_start + edit.speed * edit.duration; }

void check_order(std::string_view name, std::span<const Edit> edits, const VideoIndex& index) {
  // Edit durations are rounded to the movie's coarser timescale.
  constexpr double kRoundingSeconds = 0.05;
  double reached = -INFINITY;
  double latest_start = -INFINITY;
  for (const Edit& edit : edits) {
    if (edit.speed < 0 || edit.media_start < latest_start ||
        index.seconds(reached - edit.media_start) > kRoundingSeconds) {
      fail(
          "{}: its edit list both changes the speed or pauses, and replays or reverses a part, "
          "which cannot be read; export the video anew",
          name);
    }
    reached = media_end(edit);
    latest_start = edit.media_start;
  }
}

}  // namespace

void apply_edits(std::string_view name, std::span<const Edit> edits, VideoIndex& index) {
  check_order(name, edits, index);
  index.edits.assign(edits.begin(), edits.end());
  const auto start_of = [&](int packet) { return index.packets[packet].start; };
  for (VideoIndex::Packet& packet : index.packets) packet.shown = false;
  for (const Edit& edit : edits) {
    if (edit.duration == 0) continue;
    // An edit begins with the frame that is on the screen at its start.
    auto frame = std::ranges::upper_bound(index.frames, edit.media_start, {}, start_of);
    if (frame != index.frames.begin()) index.packets[*(frame - 1)].shown = true;
    for (; frame != index.frames.end() && start_of(*frame) < media_end(edit) - 0.5; ++frame) {
      index.packets[*frame].shown = true;
    }
  }
  std::erase_if(index.frames, [&](int packet) { return !index.packets[packet].shown; });
}

double edited_time(std::span<const Edit> edits, double media_time) {
  if (edits.empty()) return media_time;
  // `next` is the first edit that starts at `media_time` or later. The one before it may contain
  // that time.
  const auto next = std::ranges::lower_bound(edits, media_time, {}, &Edit::media_start);
  if (next == edits.begin()) return next->start;
  const Edit& edit = *(next - 1);
  if (media_time < media_end(edit))
    return edit.start + (media_time - edit.media_start) / edit.speed;
  return next != edits.end() ? next->start : edit.start + edit.duration;
}

}  // namespace stillframe
