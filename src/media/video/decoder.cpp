#include "media/video/decoder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/video.h"

namespace stillframe {
namespace {

Av<AVCodecContext> open_codec(const Source& source, const AVCodecParameters& parameters,
                              int threads) {
  const AVCodec* decoder = avcodec_find_decoder(parameters.codec_id);
  Av<AVCodecContext> codec = own(avcodec_alloc_context3(decoder));
  int status = avcodec_parameters_to_context(codec.get(), &parameters);
  codec->thread_count = std::min(threads, kMaxDecoderThreads);
  codec->max_pixels = kMaxPixels;  // The size may change after the header.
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

Decoder::Decoder(const Source& source, int threads, std::function<bool(int packet)> is_needed)
    : demuxer_(source),
      codec_(open_codec(source, *demuxer_.stream().codecpar, threads)),
      frame_(own(av_frame_alloc())),
      is_needed_(std::move(is_needed)),
      can_skip_frames_(can_skip_frames(*demuxer_.stream().codecpar)) {}

// Reading past packets costs little beside decoding them, and lands on the very packet in every
// container. FFmpeg's seeking goes by timestamps and the container's index, and may not.
void Decoder::start(Run run) {
  expect(run.first >= next_packet_, "runs in ascending order");
  if (next_packet_ > 0) avcodec_flush_buffers(codec_.get());
  while (next_packet_ < run.first && demuxer_.next() != nullptr) ++next_packet_;
  run_ = run;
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
      return frame_.get();
    }
  }
}

void Decoder::feed() {
  AVPacket* packet = next_packet_ <= run_.last ? demuxer_.next() : nullptr;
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
