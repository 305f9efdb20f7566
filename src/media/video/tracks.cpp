#include "media/video/tracks.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace stillframe {
namespace {

bool is_video_stream(const AVStream* stream) {
  return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
}

/// Finds the header of a stream. `place` is the number of video streams before it.
TrackHeader header_of(const AVStream& stream, std::size_t place,
                      std::span<const TrackHeader> headers) {
  if (place < headers.size() && !headers[place].id) return headers[place];
  const auto found = std::ranges::find(headers, std::optional(stream.id), &TrackHeader::id);
  return found != headers.end() ? *found : TrackHeader{};
}

/// Dolby Vision may store an enhancement layer as a separate track, which is no picture on its own.
bool is_enhancement_layer(const AVStream& stream) {
  const auto* dolby = side_data<AVDOVIDecoderConfigurationRecord>(stream, AV_PKT_DATA_DOVI_CONF);
  return dolby != nullptr && dolby->el_present_flag != 0 && dolby->bl_present_flag == 0;
}

}  // namespace

VideoTracks::VideoTracks(std::span<AVStream*> streams, std::span<const TrackHeader> headers) {
  const bool has_moving_track = std::ranges::any_of(streams, [](const AVStream* stream) {
    return is_video_stream(stream) && stream->nb_frames > 1;
  });
  std::size_t place = 0;
  for (AVStream* stream : streams) {
    if (!is_video_stream(stream)) continue;
    VideoTrack track{stream, header_of(*stream, place++, headers)};
    // A one-frame track beside a real video is a thumbnail.
    if ((has_moving_track && stream->nb_frames == 1) || is_enhancement_layer(*stream)) continue;
    const TrackHeader::Role role = track.header.role;
    if (role == TrackHeader::Role::kOther) continue;
    (role == TrackHeader::Role::kAlpha ? alphas_ : pictures_).push_back(std::move(track));
  }
}

int VideoTracks::preferred() const {
  // FFmpeg reports an MP4's enabled tracks as its default ones.
  const auto rank = [](const VideoTrack& track) {
    return std::tuple(avcodec_find_decoder(track.stream->codecpar->codec_id) != nullptr,
                      track.header.is_enabled,
                      (track.stream->disposition & AV_DISPOSITION_DEFAULT) != 0);
  };
  return static_cast<int>(std::ranges::max_element(pictures_, {}, rank) - pictures_.begin());
}

const VideoTrack* VideoTracks::alpha_of(int number) const {
  const auto found = std::ranges::find_if(alphas_, [&](const VideoTrack& alpha) {
    return alpha.header.main_track_id == pictures_[number].header.id;
  });
  return found != alphas_.end() ? &*found : nullptr;
}

}  // namespace stillframe
