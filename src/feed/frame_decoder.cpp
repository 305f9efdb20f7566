#include "feed/frame_decoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "media/video/codec.h"
#include "media/video/deinterlace.h"
#include "media/video/framing.h"
#include "media/video/rgb_converter.h"

namespace stillframe::feed {
namespace {

/// A decoder copies `pts` from a packet to its frame, so that carries the time, in microseconds.
std::int64_t pts_of(const Packet& packet) { return std::llround(packet.time * AV_TIME_BASE); }

}  // namespace

/// Converts frames to RGB, at sizes that follow from the first one.
class FrameDecoder::Renderer {
 public:
  Renderer(const std::string& name, const Track& track, const AVFrame& first)
      : name_(name),
        size_(display_size(*visible_part(first, track.framing->viewport),
                           track.framing->orientation)),
        thumbnails_(converter_to(Frame::kThumbnailPixels, track)),
        pictures_(converter_to(Frame::kPicturePixels, track)) {}

  Size source_size() const { return size_; }
  const Image& thumbnail(const AVFrame& frame) { return thumbnails_.convert(frame); }
  const Image& picture(const AVFrame& frame) {
    if (!is_interlaced(frame)) return pictures_.convert(frame);
    return pictures_.convert(*deinterlace(name_, nullptr, frame, nullptr));
  }

 private:
  RgbConverter converter_to(int pixels, const Track& track) const {
    return {name_, {.size = shrunk_to(size_, pixels), .index = track.framing}, {}};
  }

  std::string name_;
  Size size_;
  RgbConverter thumbnails_;
  RgbConverter pictures_;
};

class FrameDecoder::DecodedFrame final : public Frame {
 public:
  DecodedFrame(Av<AVFrame> frame, Renderer& renderer)
      : frame_(std::move(frame)), renderer_(renderer) {}

  double time() const override { return static_cast<double>(frame_->pts) / AV_TIME_BASE; }
  Size source_size() const override { return renderer_.source_size(); }
  Size coded_size() const override { return {frame_->width, frame_->height}; }
  const Image& thumbnail() override {
    if (!thumbnail_) thumbnail_ = renderer_.thumbnail(*frame_);
    return *thumbnail_;
  }
  Image picture() override { return renderer_.picture(*frame_); }

 private:
  Av<AVFrame> frame_;
  Renderer& renderer_;
  std::optional<Image> thumbnail_;
};

FrameDecoder::FrameDecoder(std::string name, std::shared_ptr<const Track> track, int threads,
                           FeedStats& stats, OnSample on_sample)
    : name_(std::move(name)),
      track_(std::move(track)),
      stats_(stats),
      on_sample_(std::move(on_sample)),
      codec_(open_codec(name_, *track_->codec, threads)),
      keyframe_codec_(open_codec(name_, *track_->codec, /*threads=*/1)) {}

FrameDecoder::~FrameDecoder() = default;

void FrameDecoder::send(const Packet& packet, bool is_sample) {
  if (is_sample) awaited_.insert(pts_of(packet));
  const bool may_skip = !is_sample && can_skip_frames(*track_->codec);
  codec_->skip_frame = may_skip ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
  has_frames_in_flight_ = true;
  const bool is_accepted = decode(*codec_, &packet, std::bind_front(&FrameDecoder::offer, this));
  // The H.264 decoder takes a packet of which it has skipped everything for a bad one.
  saw_damage_ |= !is_accepted && !may_skip;
}

void FrameDecoder::drain() {
  if (!std::exchange(has_frames_in_flight_, false)) return;
  decode(*codec_, nullptr, std::bind_front(&FrameDecoder::offer, this));
  avcodec_flush_buffers(codec_.get());
  awaited_.clear();
}

std::unique_ptr<Frame> FrameDecoder::decode_keyframe(const Packet& packet) {
  Av<AVFrame> result;
  const auto keep = [&](Av<AVFrame> frame) { result = std::move(frame); };
  decode(*keyframe_codec_, &packet, keep);
  decode(*keyframe_codec_, nullptr, keep);
  avcodec_flush_buffers(keyframe_codec_.get());
  if (!result || !is_intra_frame(*result) || is_damaged_frame(*result)) return nullptr;
  return wrap(std::move(result));
}

bool FrameDecoder::decode(AVCodecContext& codec, const Packet* packet,
                          const std::function<void(Av<AVFrame>)>& on_frame) {
  AVPacket* data = packet != nullptr ? packet->data.get() : nullptr;
  if (data != nullptr) {
    data->pts = pts_of(*packet);
    data->dts = AV_NOPTS_VALUE;
    data->flags &= ~AV_PKT_FLAG_DISCARD;
  }
  const int status = avcodec_send_packet(&codec, data);
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  while (true) {
    Av<AVFrame> frame = own(av_frame_alloc());
    const int received = avcodec_receive_frame(&codec, frame.get());
    if (received == AVERROR(EAGAIN) || received == AVERROR_EOF) return status >= 0;
    if (received == AVERROR(ENOMEM)) throw std::bad_alloc();
    if (received < 0) continue;
    ++stats_.frames_decoded;
    on_frame(std::move(frame));
  }
}

void FrameDecoder::offer(Av<AVFrame> frame) {
  const auto found = awaited_.find(frame->pts);
  if (found == awaited_.end()) return;
  awaited_.erase(awaited_.begin(), std::next(found));  // An earlier one has been lost to damage.
  saw_damage_ |= is_damaged_frame(*frame);
  on_sample_(*wrap(std::move(frame)));
}

std::unique_ptr<Frame> FrameDecoder::wrap(Av<AVFrame> frame) {
  if (track_->pixel_aspect.num > 0) frame->sample_aspect_ratio = track_->pixel_aspect;
  track_->colour_tags.complete(*frame);
  if (!renderer_) renderer_ = std::make_unique<Renderer>(name_, *track_, *frame);
  return std::make_unique<DecodedFrame>(std::move(frame), *renderer_);
}

}  // namespace stillframe::feed
