#include "media/video/index_packets.h"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <utility>

#include "media/limits.h"

namespace stillframe {
namespace {

/// A packet as the container describes it. Times are in ticks of the stream's clock.
struct Header {
  PacketMark mark;
  std::int64_t dts;
  std::int64_t duration;
  float seconds_of_sound;  ///< Since the packet before.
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
                       .seconds_of_sound = demuxer.seconds_of_sound(),
                       .flags = static_cast<std::uint8_t>(packet->flags),
                       .has_pts = packet->pts != AV_NOPTS_VALUE});
    check_length_limits(name, std::ssize(headers), 0);
  }
  return headers;
}

/// Finds the seams where recordings were joined byte for byte, or a broadcast changed its source.
class Seams {
 public:
  explicit Seams(const Demuxer& demuxer)
      : tick_(av_q2d(demuxer.stream().time_base)), is_mpeg_(demuxer.clock_may_jump()) {}

  /// To be asked of each packet in turn.
  bool lies_before(const Header& header) {
    recent_sound_[packets_++ % recent_sound_.size()] = header.seconds_of_sound;
    const std::int64_t stamp = is_mpeg_ ? header.dts : header.mark.stamp;
    if (stamp == AV_NOPTS_VALUE) return false;
    const double time = tick_ * stamp;
    const double step = time - std::exchange(previous_, time).value_or(time);
    // Elsewhere frames may be out of order, and pause for any time. Only a restart is sure.
    if (!is_mpeg_) return step < -kLeastRestartSeconds && (header.flags & AV_PKT_FLAG_KEY) != 0;
    // If the sound went on, it was the picture that dropped out, and the clock is right.
    return step < 0 || (step > tick_ * header.duration + kLongestGapSeconds &&
                        std::reduce(recent_sound_.begin(), recent_sound_.end()) < step / 2);
  }

 private:
  static constexpr double kLongestGapSeconds = 10;  // Where FFmpeg's own tools draw the line.
  static constexpr double kLeastRestartSeconds = 0.5;

  double tick_;
  bool is_mpeg_;
  std::optional<double> previous_;
  std::array<float, 4> recent_sound_{};  // A picture's packet is given out a few packets late.
  std::size_t packets_ = 0;
};

}  // namespace

VideoIndex index_packets(std::string_view name, Demuxer& demuxer) {
  std::deque<Header> headers = read_headers(name, demuxer);
  const AVRational tick = demuxer.stream().time_base;
  const bool may_have_seams = !demuxer.has_table();

  VideoIndex index;
  index.tick_numerator = tick.num;
  index.tick_denominator = tick.den;
  index.has_display_times = std::ranges::all_of(headers, &Header::has_pts);
  index.packets.reserve(headers.size());
  Seams seams(demuxer);
  double latest_end = 0;
  double offset = 0;
  for (; !headers.empty(); headers.pop_front()) {
    const Header& header = headers.front();
    const std::int64_t stamp = index.has_display_times ? header.mark.stamp : header.dts;
    if (may_have_seams && seams.lies_before(header) && stamp != AV_NOPTS_VALUE) {
      offset = latest_end - stamp;
    }
    const double start = stamp == AV_NOPTS_VALUE ? latest_end : offset + stamp;
    const double end = start + header.duration;
    latest_end = index.packets.empty() ? end : std::max(latest_end, end);
    const bool shown = (header.flags & AV_PKT_FLAG_DISCARD) == 0;
    if (shown) index.frames.push_back(static_cast<int>(index.packets.size()));
    index.packets.push_back({.mark = header.mark,
                             .start = start,
                             .end = end,
                             .keyframe = (header.flags & AV_PKT_FLAG_KEY) != 0,
                             .shown = shown,
                             .sets_up_decoder = header.mark.has_new_settings,
                             .damaged = (header.flags & AV_PKT_FLAG_CORRUPT) != 0});
  }
  const auto keyframe = std::ranges::find(index.packets, true, &VideoIndex::Packet::keyframe);
  if (keyframe != index.packets.end()) {
    index.first_keyframe = static_cast<int>(keyframe - index.packets.begin());
    // x264 gives its version there alone, and FFmpeg needs it to undo old x264 bugs.
    keyframe->sets_up_decoder = true;
  }
  if (index.has_display_times) {
    std::ranges::sort(index.frames, {},
                      [&](int packet) { return std::pair(index.packets[packet].start, packet); });
  }
  return index;
}

}  // namespace stillframe
