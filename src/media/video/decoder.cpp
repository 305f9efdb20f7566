#include "media/video/decoder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/video/codec.h"

namespace stillframe {
namespace {

const AVCodec* find_decoder(const AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  // WebM stores alpha in each packet's side data, which only the libvpx decoders read.
  if ((codec == AV_CODEC_ID_VP8 || codec == AV_CODEC_ID_VP9) &&
      av_dict_get(stream.metadata, "alpha_mode", nullptr, 0) != nullptr) {
    return avcodec_find_decoder_by_name(codec == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
  }
  return avcodec_find_decoder(codec);
}

}  // namespace

Decoder::Decoder(const ByteSource& source, const VideoIndex& index, int threads,
                 std::function<bool(int packet)> is_needed)
    : index_(index),
      reader_(source, index),
      codec_(open_codec(source.name(), *reader_.demuxer().stream().codecpar, threads,
                        find_decoder(reader_.demuxer().stream()))),
      frame_(own(av_frame_alloc())),
      is_needed_(std::move(is_needed)),
      // Without display times, frames are identified by counting, so none may be skipped.
      can_skip_frames_(index.has_display_times &&
                       can_skip_frames(*reader_.demuxer().stream().codecpar)) {}

void Decoder::start(Run run) {
  expect(run.first >= next_packet_, "runs in ascending order");
  if (next_packet_ > 0) avcodec_flush_buffers(codec_.get());
  run_ = run;
  next_packet_ = run.first;
  latest_packet_ = last_entry_ = run.first - 1;
  saw_damage_ = false;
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
      check_status(status);
    } else if (frame_->pts >= run_.first && frame_->pts <= run_.last) {
      saw_damage_ |= is_damaged_frame(*frame_);
      frame_->sample_aspect_ratio = reader_.demuxer().pixel_aspect(*frame_);
      reader_.demuxer().colour_tags().complete(*frame_);
      if (!index_.has_display_times) frame_->pts = assign_entry(static_cast<int>(frame_->pts));
      return frame_.get();
    }
  }
}

// Assigns an index entry to the next decoded frame of a video without display times. `packet` is
// the one that it came from. Frames take consecutive entries, and the count restarts at each
// keyframe: every frame stored before a keyframe is shown before every frame stored from it on. The
// result is thus the same wherever decoding began.
int Decoder::assign_entry(int packet) {
  last_entry_ = std::min(last_entry_ + 1, run_.last);
  while (latest_packet_ < packet) {
    if (index_.packets[++latest_packet_].keyframe) last_entry_ = latest_packet_;
  }
  return last_entry_;
}

void Decoder::feed() {
  AVPacket* packet = next_packet_ <= run_.last ? reader_.read(next_packet_) : nullptr;
  if (packet != nullptr) {
    const int number = next_packet_++;
    // The decoder copies `pts` to the frame, so we use it to carry the packet's number. Real
    // timestamps may be missing or repeated.
    packet->pts = number;
    packet->dts = AV_NOPTS_VALUE;
    packet->flags &= ~AV_PKT_FLAG_DISCARD;  // Our index decides which frames are shown.
    const bool may_skip = can_skip_frames_ && !is_needed_(number);
    codec_->skip_frame = may_skip ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
  }
  // A null packet drains the frames that the decoder still holds.
  check_status(avcodec_send_packet(codec_.get(), packet));
}

void Decoder::check_status(int status) {
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  saw_damage_ |= status < 0 && status != AVERROR_EOF;
}

}  // namespace stillframe
