#include "media/video/scan.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "media/limits.h"
#include "media/video/container.h"
#include "media/video/decoder.h"
#include "media/video/demuxer.h"
#include "media/video/index_packets.h"

namespace stillframe {
namespace {

/// To the nearest quarter turn.
Orientation orientation_of(const AVStream& stream, const AVFrame& frame) {
  std::optional<DisplayMatrix> matrix = display_matrix(stream);
  if (!matrix) matrix = display_matrix(frame);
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
Size display_size(const AVFrame& frame, Orientation orientation) {
  Size size{frame.width, frame.height};
  if (const AVRational aspect = frame.sample_aspect_ratio; aspect.num > 0) {
    size.width = static_cast<int>(
        std::clamp<std::int64_t>(av_rescale(size.width, aspect.num, aspect.den), 1, INT_MAX));
  }
  return orientation.transpose ? Size{size.height, size.width} : size;
}

/// From the first packet to about the last keyframe, without reading what lies between.
double seconds_to_last_keyframe(const Source& source) {
  Demuxer demuxer(source);
  const AVPacket* packet = demuxer.next();
  if (packet == nullptr) return 0;
  const std::int64_t first = mark_of(*packet).stamp;
  packet = demuxer.seek(INT64_MAX / 2) ? demuxer.next() : nullptr;
  const std::int64_t last = packet != nullptr ? mark_of(*packet).stamp : AV_NOPTS_VALUE;
  if (first == AV_NOPTS_VALUE || last == AV_NOPTS_VALUE) return 0;
  return av_q2d(demuxer.stream().time_base) * (static_cast<double>(last) - first);
}

/// Refuses what it can before the packets are read. A stated length alone may be wrong.
void check_header(const Source& source, const Demuxer& demuxer) {
  const AVCodecID codec = demuxer.stream().codecpar->codec_id;
  if (avcodec_find_decoder(codec) == nullptr) {
    fail("{}: FFmpeg has no decoder for its video codec ({})", source.name(),
         avcodec_get_name(codec));
  }
  check_length_limits(source.name(), demuxer.frames_listed(), 0);
  if (demuxer.stated_seconds() > kMaxSeconds) {
    check_length_limits(source.name(), 0, seconds_to_last_keyframe(source));
  }
}

/// A recording may start between keyframes, or with frames that refer to what it lacks. A player
/// shows none of them. Returns how many seconds they take.
double hide_frames_before(VideoIndex& index, int first_decoded) {
  const double first_stored = index.packets[index.frames.front()].start;
  const double start = index.packets[first_decoded].start;
  const int first_keyframe = index.first_keyframe;
  for (int number = 0; number < std::ssize(index.packets); ++number) {
    VideoIndex::Packet& packet = index.packets[number];
    if (number < first_keyframe || packet.start < start) packet.shown = false;
  }
  std::erase_if(index.frames, [&](int packet) { return !index.packets[packet].shown; });
  return start - first_stored;
}

/// Only a decoded frame tells for sure how the video looks, and where it starts.
void study_first_frame(const Source& source, const Demuxer& demuxer, VideoIndex& index,
                       MediaInfo& info) {
  const std::string name = source.name();
  Decoder decoder(source, index, /*threads=*/1);
  decoder.start_at_beginning();
  const AVFrame* frame = decoder.next();
  const double lost =
      frame != nullptr ? hide_frames_before(index, static_cast<int>(frame->pts)) : 0;
  if (frame == nullptr || index.frames.empty()) {
    fail("{}: no frame of the video can be decoded", name);
  }
  if (lost > 1) {
    info.warnings.push_back(fmt::format(
        "{}: its first {:.1f} s cannot be decoded, so times count from after that", name, lost));
  }
  const bool is_untimed = is_raw(demuxer.container()) || is_one_of(demuxer.container(), "mpjpeg");
  if (is_untimed && decoder.codec().framerate.num == 0 && index.frames.size() > 1) {
    info.warnings.push_back(fmt::format("{}: it states no frame rate, so {:g} a second is assumed",
                                        name, av_q2d(demuxer.nominal_rate())));
  }

  index.is_interlaced =
      is_interlaced(*frame) || demuxer.stream().codecpar->field_order > AV_FIELD_PROGRESSIVE;
  // Screen recorders leave the fourth byte of a pixel at 0 in AVI, and players never look at it.
  index.may_be_transparent = !is_one_of(demuxer.container(), "avi");
  index.orientation = orientation_of(demuxer.stream(), *frame);
  info.size = display_size(*frame, index.orientation);
  check_pixel_limit(name, info.size);
}

}  // namespace

MediaInfo scan_video(const Source& source) {
  const std::string name = source.name();
  Demuxer demuxer(source);
  check_header(source, demuxer);
  VideoIndex index = index_packets(name, demuxer);
  const bool ends_inside_packet = !index.packets.empty() && index.packets.back().damaged;
  if (ends_inside_packet) {
    index.packets.pop_back();
    std::erase(index.frames, std::ssize(index.packets));
  }
  if (index.frames.empty()) fail("{}: no frame of the video can be decoded", name);

  MediaInfo info{.kind = MediaKind::kVideo, .size = {}};
  study_first_frame(source, demuxer, index, info);
  set_index(info, std::move(index));
  if (is_one_of(demuxer.container(), "bmp_pipe")) {
    return {.kind = MediaKind::kImage, .size = info.size, .index = info.index};
  }
  if (!(info.duration > 0)) fail("{}: the video's timestamps are damaged", name);
  check_length_limits(name, info.frame_count(), info.duration);

  // Muxers round the length they state, and some leave out how long the last frame lasts.
  if (ends_inside_packet || demuxer.fell_short(/*slack=*/0.5 + 1 / info.frame_rate())) {
    info.warnings.push_back(
        fmt::format("{}: the file is cut off; using the {:.1f} s it holds", name, info.duration));
  }
  return info;
}

}  // namespace stillframe
