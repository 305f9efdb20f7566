#include "feed/stream/stream_demuxer.h"

#include <algorithm>

#include "base/error.h"
#include "media/video/container.h"
#include "media/video/framing.h"
#include "media/video/tracks.h"

namespace stillframe::feed {
namespace {

/// A camera lends its buffers only for as long as it is open, so the bytes are copied.
Av<AVPacket> copy_of(const AVPacket& packet) {
  Av<AVPacket> copy = own(av_packet_alloc());
  check_allocation(av_new_packet(copy.get(), packet.size));
  check_allocation(av_packet_copy_props(copy.get(), &packet));
  std::copy_n(packet.data, packet.size, copy->data);
  return copy;
}

std::shared_ptr<const Track> track_of(std::string_view name, AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  if (avcodec_find_decoder(codec) == nullptr) {
    fail("{}: FFmpeg has no decoder for its video codec ({})", name, avcodec_get_name(codec));
  }
  auto framing = std::make_shared<VideoIndex>();
  framing->orientation = orientation_of(name, {&stream}, *own(av_frame_alloc()));
  return std::make_shared<Track>(stream, ColourTags(stream), std::move(framing));
}

}  // namespace

StreamDemuxer::StreamDemuxer(std::string name, Transport& transport, std::optional<int> track)
    : name_(std::move(name)),
      transport_(transport),
      number_(track),
      packet_(own(av_packet_alloc())) {}

std::optional<StreamDemuxer::Stamped> StreamDemuxer::next() {
  // A camera with gradual intra refresh may never flag a keyframe.
  constexpr int kLongestGop = 1000;
  for (int passed = 0; read(); ++passed) {
    const bool is_first = !track_;
    if (is_first && !is_keyframe(*packet_) && passed < kLongestGop) continue;
    if (is_first) track_ = track_of(name_, *stream_);
    const Stamp times = stamp();
    seconds_read_ = std::max(seconds_read_, times.shown.value_or(0));
    const bool has_extradata =
        av_packet_get_side_data(packet_.get(), AV_PKT_DATA_NEW_EXTRADATA, nullptr) != nullptr;
    return Stamped{{.data = copy_of(*packet_),
                    .track = track_,
                    .time = 0,
                    .until = 0,
                    .has_codec_parameters = is_first || has_extradata},
                   times};
  }
  return std::nullopt;
}

bool StreamDemuxer::is_intra_only() const {
  const AVCodecDescriptor* codec = avcodec_descriptor_get(stream_->codecpar->codec_id);
  return (codec->props & AV_CODEC_PROP_INTRA_ONLY) != 0;
}

bool StreamDemuxer::lacks_frame_rate() const {
  return is_one_of(*transport_.format().iformat, "mjpeg,mpjpeg");
}

bool StreamDemuxer::has_played_out() const {
  const double stated = static_cast<double>(transport_.format().duration) / AV_TIME_BASE;
  return stated > 0 && seconds_read_ > stated - 1;
}

bool StreamDemuxer::read() {
  transport_.await_video();
  constexpr int kMostPacketsWithoutVideo = 2000;
  for (int others = 0; stream_ != nullptr || others < kMostPacketsWithoutVideo; ++others) {
    av_packet_unref(packet_.get());
    if (!transport_.read(*packet_)) break;
    if (stream_ == nullptr) choose_track();
    // A decoder would take an empty packet for the end of the stream.
    if (stream_ != nullptr && packet_->stream_index == stream_->index && packet_->size > 0)
      return true;
  }
  if (stream_ == nullptr) fail("{}: holds no video", name_);
  return false;
}

// Some containers declare a stream only with its first packet, so this is tried after each.
void StreamDemuxer::choose_track() {
  const AVFormatContext& format = transport_.format();
  const std::span streams(format.streams, format.nb_streams);
  const VideoTracks tracks(streams, {});
  if (tracks.all().empty()) return;
  check_track_number(name_, number_, static_cast<int>(tracks.all().size()));
  stream_ = tracks.all()[number_.value_or(tracks.preferred())].stream;
  for (AVStream* other : streams) {
    if (other != stream_) other->discard = AVDISCARD_ALL;  // HLS then does not fetch it.
  }
}

Stamp StreamDemuxer::stamp() const {
  const AVInputFormat& container = *transport_.format().iformat;
  const double tick = av_q2d(stream_->time_base);
  const auto seconds = [&](std::int64_t timestamp) -> std::optional<double> {
    const bool is_made_up = is_raw_stream(container) || lacks_frame_rate();
    if (timestamp == AV_NOPTS_VALUE || is_made_up) return std::nullopt;
    return tick * static_cast<double>(timestamp);
  };
  return {.shown = seconds(packet_->pts),
          .decoded = seconds(packet_->dts),
          .duration = packet_->duration > 0 ? tick * packet_->duration : 1 / kAssumedFrameRate,
          .may_jump = (container.flags & AVFMT_TS_DISCONT) != 0};
}

}  // namespace stillframe::feed
