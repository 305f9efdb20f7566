#include "media/video/decoder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/video.h"

namespace stillframe {
namespace {

const AVCodec* find_decoder(const AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  // WebM keeps transparency beside each packet, where only libvpx looks for it.
  if ((codec == AV_CODEC_ID_VP8 || codec == AV_CODEC_ID_VP9) &&
      av_dict_get(stream.metadata, "alpha_mode", nullptr, 0) != nullptr) {
    return avcodec_find_decoder_by_name(codec == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  }
  return avcodec_find_decoder(codec);
}

Av<AVCodecContext> open_codec(const ByteSource& source, const AVStream& stream, int threads) {
  const AVCodecParameters& parameters = *stream.codecpar;
  const AVCodec* decoder = find_decoder(stream);
  Av<AVCodecContext> codec = own(avcodec_alloc_context3(decoder));
  int status = avcodec_parameters_to_context(codec.get(), &parameters);
  codec->thread_count = std::min(threads, kMaxDecoderThreads);
  if (!can_use_frame_threads(parameters.codec_id)) codec->thread_type = FF_THREAD_SLICE;
  codec->max_pixels = kMaxPixels;           // The size may change after the header.
  codec->flags |= AV_CODEC_FLAG_UNALIGNED;  // Or it may keep what is cropped off on the left.
  if (status >= 0) status = avcodec_open2(codec.get(), decoder, nullptr);
  if (status < 0) {
    fail("{}: its {} video cannot be decoded ({})", source.name(),
         avcodec_get_name(parameters.codec_id), describe_av_error(status));
  }
  return codec;
}

/// Whether leaving out the frames that FFmpeg calls non-reference changes no other frame.
bool can_skip_frames(const AVCodecParameters& codec) {
  if (codec.codec_id == AV_CODEC_ID_HEVC) {
    // HEVC's mark speaks only for a frame's own temporal layer; a higher one may still refer to it.
    // The count of layers is in the configuration record of ISO/IEC 14496-15.
    constexpr int kLayersByte = 21;
    const bool has_record = codec.extradata_size > kLayersByte && codec.extradata[0] == 1;
    return has_record && (codec.extradata[kLayersByte] >> 3 & 0b111) == 1;
  }
  return codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_MPEG2VIDEO;
}

}  // namespace

Decoder::Decoder(const ByteSource& source, const VideoIndex& index, int threads,
                 std::function<bool(int packet)> is_needed)
    : index_(index),
      reader_(source, index),
      codec_(open_codec(source, reader_.demuxer().stream(), threads)),
      frame_(own(av_frame_alloc())),
      is_needed_(std::move(is_needed)),
      // Frames that are told apart by counting must all be there.
      can_skip_frames_(index.has_display_times &&
                       can_skip_frames(*reader_.demuxer().stream().codecpar)) {}

void Decoder::start(Run run) {
  expect(run.first >= next_packet_, "runs in ascending order");
  if (next_packet_ > 0) avcodec_flush_buffers(codec_.get());
  run_ = run;
  next_packet_ = run.first;
  latest_packet_ = last_place_ = run.first - 1;
  met_damage_ = false;
}

void Decoder::start_at_beginning() {
  start({index_.first_keyframe, static_cast<int>(index_.packets.size()) - 1});
}

const AVFrame* Decoder::next() {
  while (true) {
    const int status = avcodec_receive_frame(codec_.get(), frame_.get());
    if (status == AVERROR_EOF) return nullptr;
    if (status == AVERROR(EAGAIN)) {
      feed();
    } else if (status < 0) {
      note(status);
    } else if (frame_->pts >= run_.first && frame_->pts <= run_.last) {
      met_damage_ |=
          frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0;
      frame_->sample_aspect_ratio = reader_.demuxer().pixel_aspect(*frame_);
      reader_.demuxer().colour_tags().complete(*frame_);
      if (!index_.has_display_times) frame_->pts = next_place(static_cast<int>(frame_->pts));
      return frame_.get();
    }
  }
}

// All that is stored before a keyframe is shown before all that is stored from it on. So the first
// frame from a new group has its keyframe's place, wherever decoding began.
int Decoder::next_place(int packet) {
  last_place_ = std::min(last_place_ + 1, run_.last);
  while (latest_packet_ < packet) {
    if (index_.packets[++latest_packet_].keyframe) last_place_ = latest_packet_;
  }
  return last_place_;
}

void Decoder::feed() {
  AVPacket* packet = next_packet_ <= run_.last ? reader_.read(next_packet_) : nullptr;
  if (packet != nullptr) {
    const int number = next_packet_++;
    // A decoder hands `pts` on to the frame. Real timestamps may be missing or repeated.
    packet->pts = number;
    packet->dts = AV_NOPTS_VALUE;
    packet->flags &= ~AV_PKT_FLAG_DISCARD;  // The index says what is shown.
    const bool may_skip = can_skip_frames_ && !is_needed_(number);
    codec_->skip_frame = may_skip ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
  }
  // Null asks for the frames that the decoder still holds.
  note(avcodec_send_packet(codec_.get(), packet));
}

void Decoder::note(int status) {
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  met_damage_ |= status < 0 && status != AVERROR_EOF;
}

}  // namespace stillframe
