#pragma once

#include <functional>

#include "media/byte_source.h"
#include "media/video/ffmpeg.h"
#include "media/video/packet_reader.h"
#include "media/video/runs.h"

namespace stillframe {

/// Decodes runs of packets, going only forward through a video.
class Decoder {
 public:
  /// A packet that `is_needed` turns down is decoded only if other frames may refer to it.
  Decoder(
      const ByteSource& source, const VideoIndex& index, int threads,
      std::function<bool(int packet)> is_needed = [](int) { return true; });

  const AVCodecContext& codec() const { return *codec_; }

  void start(Run run);
  /// Starts a run of all that can be decoded.
  void start_at_beginning();

  /// The run's next frame in display order. Its `pts` is the number of the packet whose place in
  /// the index it has. Valid until the next call; null at the end of the run.
  const AVFrame* next();

  /// Whether any packet of the run so far was rejected, or any frame patched up.
  bool met_damage() const { return met_damage_; }

 private:
  void feed();
  void note(int status);
  int next_place(int packet);

  const VideoIndex& index_;
  PacketReader reader_;
  Av<AVCodecContext> codec_;
  Av<AVFrame> frame_;
  std::function<bool(int packet)> is_needed_;
  bool can_skip_frames_;
  Run run_;
  int next_packet_ = 0;
  int latest_packet_ = 0;  ///< The highest that a frame of the run has come from.
  int last_place_ = 0;
  bool met_damage_ = false;
};

}  // namespace stillframe
