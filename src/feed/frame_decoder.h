#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "feed/packet_source.h"

namespace stillframe::feed {

/// Decodes one track, and yields the frames of only those packets that are samples.
class FrameDecoder {
 public:
  using OnSample = std::function<void(Frame&)>;

  FrameDecoder(std::string name, std::shared_ptr<const Track> track, int threads, FeedStats& stats,
               OnSample on_sample);
  FrameDecoder(const FrameDecoder&) = delete;
  FrameDecoder& operator=(const FrameDecoder&) = delete;
  ~FrameDecoder();

  const std::shared_ptr<const Track>& track() const { return track_; }

  /// A sample's frame may come out only after a few more packets, or after `drain`. Of any other
  /// packet, only as much is decoded as later frames need.
  void send(const Packet& packet, bool is_sample);
  bool awaits_sample() const { return !awaited_.empty(); }
  /// Yields the samples that are awaited. The next packet must be a keyframe.
  void drain();

  /// Decodes a keyframe on its own, and disturbs nothing that `send` has begun. Null if decoding
  /// cannot start there: containers also flag frames that only begin a gradual intra refresh.
  std::unique_ptr<Frame> decode_keyframe(const Packet& packet);

  /// Whether a packet was rejected, or a sample had an error concealed.
  bool saw_damage() const { return saw_damage_; }

 private:
  class Renderer;
  class DecodedFrame;

  /// A null packet drains the codec. Returns whether it was accepted.
  bool decode(AVCodecContext& codec, const Packet* packet,
              const std::function<void(Av<AVFrame>)>& on_frame);
  void offer(Av<AVFrame> frame);
  std::unique_ptr<Frame> wrap(Av<AVFrame> frame);

  std::string name_;
  std::shared_ptr<const Track> track_;
  FeedStats& stats_;
  OnSample on_sample_;
  Av<AVCodecContext> codec_;
  Av<AVCodecContext> keyframe_codec_;
  std::unique_ptr<Renderer> renderer_;
  std::set<std::int64_t> awaited_;  // The times of samples, as their `pts`.
  bool has_frames_in_flight_ = false;
  bool saw_damage_ = false;
};

}  // namespace stillframe::feed
