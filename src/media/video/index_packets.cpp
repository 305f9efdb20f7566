#include "media/video/index_packets.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <span>
#include <utility>

#include "media/limits.h"
#include "media/video/clock_repair.h"
#include "media/video/container.h"
#include "media/video/edit_list.h"

namespace stillframe {
namespace {

/// A packet as the container describes it. Times are in ticks of the stream's clock.
struct Header {
  PacketMark mark;
  std::int64_t dts;
  std::int64_t duration;
  std::uint8_t flags;
  bool has_pts;
};

std::deque<Header> read_headers(std::string_view name, Demuxer& demuxer) {
  constexpr AVRational kRateIfUnknown{25, 1};
  const AVRational rate = demuxer.nominal_rate().num > 0 ? demuxer.nominal_rate() : kRateIfUnknown;
  const std::int64_t nominal_duration =
      std::max<std::int64_t>(av_rescale_q(1, av_inv_q(rate), demuxer.stream().time_base), 1);

  std::deque<Header> headers;
  while (const AVPacket* packet = demuxer.next_header()) {
    headers.push_back({.mark = mark_of(*packet),
                       .dts = packet->dts,
                       .duration = packet->duration > 0 ? packet->duration : nominal_duration,
                       .flags = static_cast<std::uint8_t>(packet->flags),
                       .has_pts = packet->pts != AV_NOPTS_VALUE});
    check_length_limits(name, std::ssize(headers), 0);
  }
  return headers;
}

/// Finds where the clock runs back: recordings were joined, or a camera's clock was set.
class Restarts {
 public:
  explicit Restarts(const Demuxer& demuxer)
      : tick_(av_q2d(demuxer.stream().time_base)), is_mpeg_(demuxer.clock_may_jump()) {}

  /// To be asked of each packet in turn.
  bool lies_before(const Header& header) {
    const std::int64_t stamp = is_mpeg_ ? header.dts : header.mark.stamp;
    if (stamp == AV_NOPTS_VALUE) return false;
    const double time = tick_ * stamp;
    const bool restarts = !recent_.empty() && runs_back(time, header);
    if (restarts) recent_.clear();
    recent_.push_back(time);
    if (recent_.size() > kMostReordering + 1) recent_.pop_front();
    return restarts;
  }

 private:
  static constexpr std::size_t kMostReordering = 16;
  static constexpr double kLeastRestartSeconds = 0.5;

  bool runs_back(double time, const Header& header) const {
    if (is_mpeg_) return time < recent_.back();
    // These are display times, which may be out of order, but not at a keyframe and not by far.
    if (time >= recent_.back() - kLeastRestartSeconds) return false;
    if ((header.flags & AV_PKT_FLAG_KEY) != 0) return true;
    return recent_.size() > kMostReordering &&
           time < std::ranges::min(recent_) - kLeastRestartSeconds;
  }

  double tick_;
  bool is_mpeg_;
  std::deque<double> recent_;
};

/// Whether the times are an author's, and not those of a clock that may be faulty.
bool is_authored(const Demuxer& demuxer) {
  return demuxer.leaves_edits() || demuxer.track().header.edits.size() > 1 ||
         is_one_of(demuxer.container(), "apng,gif");
}

/// Consumes the headers. After a restart of the clock, packets follow on from those before.
void add_packets(std::deque<Header>& headers, const Demuxer& demuxer, VideoIndex& index) {
  const bool may_restart = !is_authored(demuxer);
  index.packets.reserve(headers.size());
  Restarts restarts(demuxer);
  bool has_restarted = false;
  double latest_end = 0;
  double offset = 0;
  for (; !headers.empty(); headers.pop_front()) {
    const Header& header = headers.front();
    const std::int64_t stamp = index.has_display_times ? header.mark.stamp : header.dts;
    if (may_restart && restarts.lies_before(header) && stamp != AV_NOPTS_VALUE) {
      offset = latest_end - stamp;
      has_restarted = true;
    }
    const double start = stamp == AV_NOPTS_VALUE ? latest_end : offset + stamp;
    const double end = start + header.duration;
    latest_end = index.packets.empty() ? end : std::max(latest_end, end);
    // FFmpeg takes the fragments of an MP4 whose clock has run back for an overlap, to be dropped.
    const bool shown =
        (header.flags & AV_PKT_FLAG_DISCARD) == 0 || (has_restarted && demuxer.has_table());
    index.packets.push_back({.mark = header.mark,
                             .start = start,
                             .end = end,
                             .keyframe = (header.flags & AV_PKT_FLAG_KEY) != 0,
                             .shown = shown,
                             .sets_up_decoder = header.mark.has_new_settings,
                             .damaged = (header.flags & AV_PKT_FLAG_CORRUPT) != 0});
  }
}

/// A table's durations are the steps between decoding times. Where frames are reordered they belong
/// to other frames, and FFmpeg reports them only from version 8 on. So each frame is given the time
/// until the next, and the last one the duration with which the table ends.
void time_reordered_frames(VideoIndex& index, std::span<const int> order,
                           std::int64_t last_duration) {
  double shortest = INFINITY;
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    VideoIndex::Packet& packet = index.packets[order[i]];
    packet.end = index.packets[order[i + 1]].start;
    if (packet.end > packet.start) shortest = std::min(shortest, packet.end - packet.start);
  }
  VideoIndex::Packet& last = index.packets[order.back()];
  const double duration = last_duration > 0 ? static_cast<double>(last_duration) : shortest;
  if (std::isfinite(duration)) last.end = last.start + duration;
}

}  // namespace

VideoIndex index_packets(std::string_view name, Demuxer& demuxer,
                         std::vector<Diagnostic>& warnings) {
  std::deque<Header> headers = read_headers(name, demuxer);
  const TrackHeader& track = demuxer.track().header;
  VideoIndex index;
  index.track = demuxer.choice();
  index.tick_numerator = demuxer.stream().time_base.num;
  index.tick_denominator = demuxer.stream().time_base.den;
  index.has_display_times = std::ranges::all_of(headers, &Header::has_pts);
  add_packets(headers, demuxer, index);

  const auto keyframe = std::ranges::find(index.packets, true, &VideoIndex::Packet::keyframe);
  if (keyframe != index.packets.end()) {
    index.first_keyframe = static_cast<int>(keyframe - index.packets.begin());
    // x264 gives its version there alone, and FFmpeg needs it to undo old x264 bugs.
    keyframe->sets_up_decoder = true;
  }

  std::vector<int>& order = index.frames;
  order.resize(index.packets.size());
  std::iota(order.begin(), order.end(), 0);
  if (index.has_display_times) {
    std::ranges::sort(order, {},
                      [&](int packet) { return std::pair(index.packets[packet].start, packet); });
  }
  if (demuxer.has_table() && !std::ranges::is_sorted(order)) {
    time_reordered_frames(index, order, track.last_duration);
  }
  if (!is_authored(demuxer)) {
    const ClockEvidence evidence{demuxer.clock_may_jump(), demuxer.seconds_with_sound()};
    for (const std::string& fault : repair_clock(index, order, evidence)) {
      warnings.push_back({.subject = std::string(name), .cause = fault});
    }
  }
  std::erase_if(order, [&](int packet) { return !index.packets[packet].shown; });
  if (demuxer.leaves_edits() && !track.edits.empty()) apply_edits(name, track.edits, index);
  return index;
}

}  // namespace stillframe
