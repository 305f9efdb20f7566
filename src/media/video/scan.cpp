#include "media/video/scan.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "media/limits.h"
#include "media/video/demuxer.h"
#include "media/video/index.h"

namespace stillframe {
namespace {

/// To the nearest quarter turn.
Orientation orientation_of(const AVStream& stream) {
  const std::optional<DisplayMatrix> matrix = display_matrix(stream);
  if (!matrix) return {};
  // The stored point (x, y) is shown at (a x + c y, b x + d y).
  const double a = (*matrix)[0];
  const double b = (*matrix)[1];
  const double c = (*matrix)[3];
  const double d = (*matrix)[4];
  if (std::abs(b) > std::abs(a)) return {.transpose = true, .mirror_x = c < 0, .mirror_y = b < 0};
  return {.transpose = false, .mirror_x = a < 0, .mirror_y = d < 0};
}

/// Pixels are made square by changing the stored width.
Size display_size(const Demuxer& demuxer, Orientation orientation) {
  Size size{demuxer.stream().codecpar->width, demuxer.stream().codecpar->height};
  if (const AVRational aspect = demuxer.pixel_aspect(); aspect.num > 0) {
    size.width = static_cast<int>(
        std::clamp<std::int64_t>(av_rescale(size.width, aspect.num, aspect.den), 1, INT_MAX));
  }
  return orientation.transpose ? Size{size.height, size.width} : size;
}

/// A packet as the container describes it. Times are in ticks of the stream's clock.
struct PacketHeader {
  std::int64_t pts;
  std::int64_t dts;
  std::int64_t duration;
  int flags;
  bool has_new_settings;
  bool restarts_clock;  ///< As where two recordings were joined byte for byte.
};

std::vector<PacketHeader> read_headers(Demuxer& demuxer) {
  constexpr AVRational kRateIfUnknown{25, 1};
  const AVRational rate = demuxer.nominal_rate().num > 0 ? demuxer.nominal_rate() : kRateIfUnknown;
  const std::int64_t nominal_duration =
      std::max<std::int64_t>(av_rescale_q(1, av_inv_q(rate), demuxer.stream().time_base), 1);

  std::vector<PacketHeader> headers;
  while (const AVPacket* packet = demuxer.next()) {
    const bool goes_back =
        !headers.empty() && packet->dts != AV_NOPTS_VALUE && packet->dts < headers.back().dts;
    const auto* settings = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, nullptr);
    headers.push_back({.pts = packet->pts,
                       .dts = packet->dts,
                       .duration = packet->duration > 0 ? packet->duration : nominal_duration,
                       .flags = packet->flags,
                       .has_new_settings = settings != nullptr,
                       .restarts_clock = goes_back && demuxer.clock_may_restart()});
  }
  return headers;
}

VideoIndex index_packets(const std::vector<PacketHeader>& headers, AVRational tick) {
  VideoIndex index;
  index.has_display_times = std::ranges::count(headers, AV_NOPTS_VALUE, &PacketHeader::pts) == 0;
  const auto seconds = [&](double ticks) { return ticks * tick.num / tick.den; };
  double latest_end = 0;
  double offset = 0;
  for (const PacketHeader& header : headers) {
    const std::int64_t stamp = index.has_display_times ? header.pts : header.dts;
    if (stamp != AV_NOPTS_VALUE && header.restarts_clock) offset = latest_end - stamp;
    const double start = stamp == AV_NOPTS_VALUE ? latest_end : offset + stamp;
    const double end = start + header.duration;
    latest_end = std::max(latest_end, end);
    const bool shown = (header.flags & AV_PKT_FLAG_DISCARD) == 0;
    if (shown) index.frames.push_back(static_cast<int>(index.packets.size()));
    index.packets.push_back({.start = seconds(start),
                             .end = seconds(end),
                             .keyframe = (header.flags & AV_PKT_FLAG_KEY) != 0,
                             .shown = shown,
                             .sets_up_decoder = header.has_new_settings});
  }
  // x264 gives its version in the first keyframe alone, and FFmpeg needs it to undo old x264 bugs.
  const auto first_keyframe = std::ranges::find(index.packets, true, &VideoIndex::Packet::keyframe);
  if (first_keyframe != index.packets.end()) first_keyframe->sets_up_decoder = true;

  std::ranges::sort(index.frames, {},
                    [&](int packet) { return std::pair(index.packets[packet].start, packet); });
  return index;
}

}  // namespace

MediaInfo scan_video(const Source& source) {
  const std::string name = source.name();
  Demuxer demuxer(source);
  const AVCodecParameters& codec = *demuxer.stream().codecpar;
  if (avcodec_find_decoder(codec.codec_id) == nullptr) {
    fail("{}: FFmpeg has no decoder for its video codec ({})", name,
         avcodec_get_name(codec.codec_id));
  }

  const std::vector<PacketHeader> headers = read_headers(demuxer);
  VideoIndex index = index_packets(headers, demuxer.stream().time_base);
  if (index.frames.empty() || codec.width <= 0 || codec.height <= 0) {
    fail("{}: no frame of the video can be decoded", name);
  }
  index.orientation = orientation_of(demuxer.stream());

  MediaInfo info{.kind = MediaKind::kVideo, .size = display_size(demuxer, index.orientation)};
  check_pixel_limit(name, {codec.width, codec.height});
  check_pixel_limit(name, info.size);
  set_index(info, std::move(index));
  check_length_limits(name, info.frame_count(), info.duration);
  if (info.duration <= 0) fail("{}: the video's timestamps are damaged", name);

  // Muxers round the length they state, and some leave out how long the last frame lasts.
  const double slack_seconds = 0.5 + 1 / info.frame_rate();
  const bool ends_inside_packet = (headers.back().flags & AV_PKT_FLAG_CORRUPT) != 0;
  if (ends_inside_packet || demuxer.seconds_unread() > slack_seconds) {
    info.warnings.push_back(
        fmt::format("{}: the file is cut off; using the {:.1f} s it holds", name, info.duration));
  }
  if (codec.color_trc == AVCOL_TRC_SMPTE2084 || codec.color_trc == AVCOL_TRC_ARIB_STD_B67) {
    info.warnings.push_back(
        fmt::format("{}: HDR video is not tone-mapped, so its colours will look pale", name));
  }
  return info;
}

}  // namespace stillframe
