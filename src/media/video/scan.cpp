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
#include "media/video/length_estimate.h"

namespace stillframe {
namespace {

[[noreturn]] void refuse_as_undecodable(const Source& source, const Demuxer& demuxer) {
  if (is_still(demuxer.container())) fail("{}: the image is damaged or cut off", source.name());
  fail("{}: no frame of the video can be decoded", source.name());
}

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

/// Refuses what it can before the packets are read. A stated length alone may be wrong.
void check_header(const Source& source, const Demuxer& demuxer) {
  const AVCodecID codec = demuxer.stream().codecpar->codec_id;
  if (avcodec_find_decoder(codec) == nullptr) {
    fail("{}: FFmpeg has no decoder for its video codec ({})", source.name(),
         avcodec_get_name(codec));
  }
  check_length_limits(source.name(), demuxer.frames_listed(), 0);
  const double seconds = demuxer.stated_seconds();
  // A table has been counted already.
  const double rate = demuxer.has_table() ? 0 : av_q2d(demuxer.nominal_rate());
  if (seconds > kMaxSeconds || seconds * rate > kMaxFrames) {
    const LengthEstimate length = estimate_length(source);
    check_length_limits(source.name(), demuxer.has_table() ? 0 : length.frames, length.seconds);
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
  return index.seconds(start - first_stored);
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
  if (frame == nullptr || index.frames.empty()) refuse_as_undecodable(source, demuxer);
  if (lost > 1) {
    info.warnings.push_back(fmt::format(
        "{}: its first {:.1f} s cannot be decoded, so times count from after that", name, lost));
  } else if (const auto sound = demuxer.sound_start()) {
    const double lead = index.seconds(index.packets[index.frames.front()].start) - *sound;
    if (lead > 1) {
      info.warnings.push_back(fmt::format(
          "{}: its picture starts {:.1f} s after its sound, and times count from the picture", name,
          lead));
    }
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

/// Once all packets are read.
void warn_of_other_tracks(const Demuxer& demuxer, const std::string& name, MediaInfo& info) {
  constexpr int kFramesOfInterleaving = 90;
  if (demuxer.longest_run_of_others() > kFramesOfInterleaving) {
    info.warnings.push_back(name + ": another video stream plays where the one in use does not");
  }
  if (demuxer.has_alpha_track()) {
    info.warnings.push_back(name + ": the transparency of an animated AVIF is ignored");
  }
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
  if (index.frames.empty()) refuse_as_undecodable(source, demuxer);

  MediaInfo info{.kind = MediaKind::kVideo, .size = {}};
  study_first_frame(source, demuxer, index, info);
  set_index(info, std::move(index));
  if (is_still(demuxer.container())) {
    return {.kind = MediaKind::kImage, .size = info.size, .index = info.index};
  }
  if (!(info.duration > 0)) fail("{}: the video's timestamps are damaged", name);
  check_length_limits(name, info.frame_count(), info.duration);

  warn_of_other_tracks(demuxer, name, info);
  // Muxers round the length they state, and some leave out how long the last frame lasts.
  if (ends_inside_packet || demuxer.fell_short(/*slack=*/0.5 + 1 / info.frame_rate())) {
    info.warnings.push_back(
        fmt::format("{}: the file is cut off; using the {:.1f} s it holds", name, info.duration));
  }
  return info;
}

}  // namespace stillframe
