#include "media/video/scan.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/error.h"
#include "media/limits.h"
#include "media/video/container.h"
#include "media/video/decoder.h"
#include "media/video/demuxer.h"
#include "media/video/frame_profile.h"
#include "media/video/framing.h"
#include "media/video/index_packets.h"
#include "media/video/length_estimate.h"
#include "media/video/unreadable.h"

namespace stillframe {
namespace {

[[noreturn]] void refuse_as_undecodable(const ByteSource& source, const Demuxer& demuxer) {
  if (is_still_image(demuxer.container()))
    fail("{}: the image is damaged or cut off", source.name());
  fail("{}: no frame of the video can be decoded", source.name());
}

/// Whether an alpha channel in the decoded frames is real. In AVI, the fourth byte of a 32-bit
/// bitmap is unused, and screen recorders leave garbage in it. Only the codecs listed here signal
/// alpha explicitly.
bool may_be_transparent(const Demuxer& demuxer) {
  constexpr std::array kCodecsWithAlpha{
      AV_CODEC_ID_CFHD, AV_CODEC_ID_FFV1,     AV_CODEC_ID_FFVHUFF,
      AV_CODEC_ID_HAP,  AV_CODEC_ID_LAGARITH, AV_CODEC_ID_MAGICYUV,
      AV_CODEC_ID_PNG,  AV_CODEC_ID_PRORES,   AV_CODEC_ID_UTVIDEO};
  return !is_one_of(demuxer.container(), "avi") ||
         std::ranges::count(kCodecsWithAlpha, demuxer.stream().codecpar->codec_id) > 0;
}

/// Rejects unsupported or overlong videos before all packets are read. A stated duration may be
/// wrong, so it is confirmed by an estimate before it causes a refusal.
void check_header(const ByteSource& source, const Demuxer& demuxer) {
  check_readable(source.name(), demuxer);
  check_length_limits(source.name(), demuxer.frames_listed(), 0);
  const double seconds = demuxer.stated_seconds();
  // With a sample table, the exact frame count was checked above.
  const double rate = demuxer.has_sample_table() ? 0 : av_q2d(demuxer.nominal_rate());
  if (seconds > kMaxSeconds || seconds * rate > kMaxFrames) {
    const LengthEstimate length = estimate_length(source, demuxer.choice());
    check_length_limits(source.name(), demuxer.has_sample_table() ? 0 : length.frames,
                        length.seconds);
  }
}

/// Hides the frames before the first decodable one, as a player does. A recording may start between
/// keyframes, or with frames whose references are missing. Returns the seconds that were hidden.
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

/// Decodes the first frame, which is the only reliable source for the video's size, orientation,
/// interlacing and true start.
void inspect_first_frame(const ByteSource& source, const Demuxer& demuxer, VideoIndex& index,
                         MediaInfo& info) {
  const std::string name = source.name();
  Decoder decoder(source, index, /*threads=*/1);
  decoder.start_at_beginning();
  const AVFrame* frame = decoder.next();
  const double lost =
      frame != nullptr ? hide_frames_before(index, static_cast<int>(frame->pts)) : 0;
  if (frame == nullptr || index.frames.empty()) refuse_as_undecodable(source, demuxer);
  check_readable(name, demuxer.stream(), *frame);
  if (lost > 1) {
    info.warnings.push_back(
        {.subject = name,
         .cause = fmt::format(
             "its first {:.1f} s cannot be decoded, so times count from after that", lost)});
  } else if (const auto audio = demuxer.audio_start(); audio && index.edits.empty()) {
    const double lead = index.seconds(index.packets[index.frames.front()].start) - *audio;
    if (lead > 1) {
      info.warnings.push_back(
          {.subject = name,
           .cause = fmt::format(
               "its picture starts {:.1f} s after its sound, and times count from the picture",
               lead)});
    }
  }
  const bool is_untimed =
      is_raw_stream(demuxer.container()) || is_one_of(demuxer.container(), "mpjpeg");
  if (is_untimed && decoder.codec().framerate.num == 0 && index.frames.size() > 1) {
    info.warnings.push_back(
        {.subject = name,
         .cause = fmt::format("it states no frame rate, so {:g} a second is assumed",
                              av_q2d(demuxer.nominal_rate()))});
  }

  index.is_interlaced =
      is_interlaced(*frame) || demuxer.stream().codecpar->field_order > AV_FIELD_PROGRESSIVE;
  index.may_be_transparent = may_be_transparent(demuxer);
  index.icc_profile = icc_profile_of_track(demuxer, *frame);
  index.viewport = viewport_of(name, demuxer.track(), *frame);
  index.orientation = orientation_of(name, demuxer.track(), *frame);
  info.size = display_size(*visible_part(*frame, index.viewport), index.orientation);
  check_pixel_limit(name, info.size);
}

void index_alpha_track(const ByteSource& source, const Demuxer& picture, VideoIndex& index) {
  Demuxer demuxer(source, {.number = index.track.number, .alpha = true});
  check_header(source, demuxer);
  std::vector<Diagnostic> warnings;  // These would only repeat the main track's warnings.
  VideoIndex alpha = index_packets(source.name(), demuxer, warnings);
  alpha.viewport = index.viewport;
  alpha.orientation = index.orientation;
  index.alpha = std::make_shared<const VideoIndex>(std::move(alpha));
  index.is_premultiplied = picture.track().header.is_premultiplied;
}

/// Warns if the file has other video than the track that was chosen by default. All packets must
/// have been read.
void warn_of_other_tracks(const Demuxer& demuxer, const std::string& name, MediaInfo& info) {
  constexpr int kFramesOfInterleaving = 90;
  if (const std::size_t tracks = demuxer.multi_frame_tracks().size(); tracks > 1) {
    info.warnings.push_back(
        {.subject = name,
         .cause = fmt::format("holds {} video tracks, of which only track {} is used", tracks,
                              *demuxer.choice().number),
         .remedies = {{"choose another with", "video_track"}}});
  } else if (demuxer.longest_run_of_others() > kFramesOfInterleaving) {
    info.warnings.push_back(
        {.subject = name, .cause = "another video stream plays where the one in use does not"});
  }
}

/// Completes the probe from the results of `index_packets`.
MediaInfo describe_track(const ByteSource& source, const Demuxer& demuxer, VideoIndex index,
                         std::vector<Diagnostic> warnings, const ScanOptions& options) {
  const std::string name = source.name();
  const bool ends_inside_packet = !index.packets.empty() && index.packets.back().damaged;
  if (ends_inside_packet) {
    index.packets.pop_back();
    std::erase(index.frames, std::ssize(index.packets));
  }
  if (index.frames.empty()) refuse_as_undecodable(source, demuxer);

  MediaInfo info{.kind = MediaKind::kVideo, .size = {}, .warnings = std::move(warnings)};
  inspect_first_frame(source, demuxer, index, info);
  if (demuxer.has_alpha_track()) index_alpha_track(source, demuxer, index);
  set_index(info, std::move(index));
  if (is_still_image(demuxer.container())) {
    return {.kind = MediaKind::kImage, .size = info.size, .index = info.index};
  }
  if (!(info.duration > 0)) fail("{}: the video's timestamps are damaged", name);
  check_length_limits(name, info.frame_count(), info.duration);

  if (!options.track) warn_of_other_tracks(demuxer, name, info);
  if (demuxer.has_appended_file()) {
    info.warnings.push_back(
        {.subject = name, .cause = "another MP4 file follows its end, and is left out"});
  }
  // Muxers round the duration that they state, and some omit the last frame's duration.
  const double slack = 0.5 + 1 / info.frame_rate();
  if (!options.is_partial && (ends_inside_packet || demuxer.is_truncated(slack))) {
    info.warnings.push_back(
        {.subject = name,
         .cause = fmt::format("the file is cut off; using the {:.1f} s it holds", info.duration)});
  }
  return info;
}

}  // namespace

MediaInfo scan_video(const ByteSource& source, const ScanOptions& options) {
  std::optional<Demuxer> demuxer;
  std::vector<Diagnostic> warnings;
  const auto index_track = [&](std::optional<int> number) {
    demuxer.emplace(source, TrackChoice{number});
    check_header(source, *demuxer);
    return index_packets(source.name(), *demuxer, warnings, options.keeps_gaps);
  };
  VideoIndex index = index_track(options.track);
  // Without a sample table, only reading the packets reveals that the default track is cover art or
  // empty.
  if (!options.track && index.packets.size() <= 1) {
    const std::vector<int> moving = demuxer->multi_frame_tracks();
    if (!moving.empty()) index = index_track(moving.front());
  }
  return describe_track(source, *demuxer, std::move(index), std::move(warnings), options);
}

}  // namespace stillframe
