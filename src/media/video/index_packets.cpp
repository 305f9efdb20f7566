#include "media/video/index_packets.h"

#include <fmt/format.h>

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

/// A packet's metadata as the container gives it. Times are in ticks of the stream's time base.
struct PacketHeader {
  PacketMark mark;
  std::int64_t dts;
  std::int64_t duration;
  std::uint8_t flags;
  bool has_pts;
};

std::deque<PacketHeader> read_headers(std::string_view name, Demuxer& demuxer) {
  constexpr AVRational kRateIfUnknown{25, 1};
  const AVRational rate = demuxer.nominal_rate().num > 0 ? demuxer.nominal_rate() : kRateIfUnknown;
  const std::int64_t nominal_duration =
      std::max<std::int64_t>(av_rescale_q(1, av_inv_q(rate), demuxer.stream().time_base), 1);

  std::deque<PacketHeader> headers;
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

/// Detects where timestamps jump backwards, because recordings were concatenated or a camera's
/// clock was reset.
class RestartDetector {
 public:
  explicit RestartDetector(const Demuxer& demuxer)
      : tick_(av_q2d(demuxer.stream().time_base)), is_mpeg_(demuxer.clock_may_jump()) {}

  /// Whether the clock restarts at this packet. Call it for every packet, in order.
  bool restarts_at(const PacketHeader& header) {
    const std::int64_t timestamp = is_mpeg_ ? header.dts : header.mark.timestamp;
    if (timestamp == AV_NOPTS_VALUE) return false;
    const double time = tick_ * timestamp;
    const bool restarts = !recent_.empty() && runs_back(time, header);
    if (restarts) recent_.clear();
    recent_.push_back(time);
    if (recent_.size() > kMaxReordering + 1) recent_.pop_front();
    return restarts;
  }

 private:
  static constexpr std::size_t kMaxReordering = 16;
  static constexpr double kMinRestartSeconds = 0.5;

  bool runs_back(double time, const PacketHeader& header) const {
    if (is_mpeg_) return time < recent_.back();
    // These are display times. B-frames put them out of order, but never at a keyframe and never by
    // many frames.
    if (time >= recent_.back() - kMinRestartSeconds) return false;
    if ((header.flags & AV_PKT_FLAG_KEY) != 0) return true;
    return recent_.size() > kMaxReordering && time < std::ranges::min(recent_) - kMinRestartSeconds;
  }

  double tick_;
  bool is_mpeg_;
  std::deque<double> recent_;
};

/// Whether the timing was set on purpose, by an edit list or an animation's delays. Such times are
/// never repaired.
bool has_authored_timing(const Demuxer& demuxer) {
  return demuxer.ignores_edit_list() || demuxer.track().header.edits.size() > 1 ||
         is_one_of(demuxer.container(), "apng,gif");
}

/// Moves the headers into the index. After a restart of the clock, times are offset to continue
/// from the packets before it.
void add_packets(std::deque<PacketHeader>& headers, const Demuxer& demuxer, VideoIndex& index) {
  const bool may_restart = !has_authored_timing(demuxer);
  index.packets.reserve(headers.size());
  RestartDetector restarts(demuxer);
  bool has_restarted = false;
  double latest_end = 0;
  double offset = 0;
  for (; !headers.empty(); headers.pop_front()) {
    const PacketHeader& header = headers.front();
    const std::int64_t timestamp = index.has_display_times ? header.mark.timestamp : header.dts;
    if (may_restart && restarts.restarts_at(header) && timestamp != AV_NOPTS_VALUE) {
      offset = latest_end - timestamp;
      has_restarted = true;
    }
    const double start = timestamp == AV_NOPTS_VALUE ? latest_end : offset + timestamp;
    const double end = start + header.duration;
    latest_end = index.packets.empty() ? end : std::max(latest_end, end);
    // After a fragmented MP4's clock restarts, FFmpeg takes the packets for an overlap and flags
    // them to be discarded. We show them.
    const bool shown =
        (header.flags & AV_PKT_FLAG_DISCARD) == 0 || (has_restarted && demuxer.has_sample_table());
    index.packets.push_back({.mark = header.mark,
                             .start = start,
                             .end = end,
                             .keyframe = (header.flags & AV_PKT_FLAG_KEY) != 0,
                             .shown = shown,
                             .has_codec_parameters = header.mark.has_new_extradata,
                             .damaged = (header.flags & AV_PKT_FLAG_CORRUPT) != 0});
  }
}

/// Sets the end times of a video with B-frames. A sample table's durations are intervals between
/// decoding times, so they belong to other frames once reordered, and FFmpeg reports them only from
/// version 8. We end each frame where the next starts, and give the last one the table's final
/// duration.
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

VideoIndex index_packets(std::string_view name, Demuxer& demuxer, std::vector<Diagnostic>& warnings,
                         bool keeps_gaps) {
  std::deque<PacketHeader> headers = read_headers(name, demuxer);
  const TrackHeader& track = demuxer.track().header;
  VideoIndex index;
  index.track = demuxer.choice();
  index.tick_numerator = demuxer.stream().time_base.num;
  index.tick_denominator = demuxer.stream().time_base.den;
  index.has_display_times = std::ranges::all_of(headers, &PacketHeader::has_pts);
  add_packets(headers, demuxer, index);

  const auto keyframe = std::ranges::find(index.packets, true, &VideoIndex::Packet::keyframe);
  if (keyframe != index.packets.end()) {
    index.first_keyframe = static_cast<int>(keyframe - index.packets.begin());
    // x264 writes its version only in the first keyframe, and FFmpeg needs it to work around old
    // x264 bugs.
    keyframe->has_codec_parameters = true;
  }

  std::vector<int>& order = index.frames;
  order.resize(index.packets.size());
  std::iota(order.begin(), order.end(), 0);
  if (index.has_display_times) {
    std::ranges::sort(order, {},
                      [&](int packet) { return std::pair(index.packets[packet].start, packet); });
  }
  if (demuxer.has_sample_table() && !std::ranges::is_sorted(order)) {
    time_reordered_frames(index, order, track.last_duration);
  }
  if (!has_authored_timing(demuxer)) {
    const ClockEvidence evidence{demuxer.clock_may_jump(), demuxer.seconds_with_audio(),
                                 keeps_gaps};
    for (const std::string& fault : repair_clock(index, order, evidence)) {
      warnings.push_back({.subject = std::string(name), .cause = fault});
    }
  }
  std::erase_if(order, [&](int packet) { return !index.packets[packet].shown; });
  if (demuxer.ignores_edit_list() && !track.edits.empty()) apply_edits(name, track.edits, index);
  return index;
}

}  // namespace stillframe
