#pragma once

#include <functional>

#include "media/source.h"
#include "media/video/demuxer.h"
#include "media/video/ffmpeg.h"
#include "media/video/runs.h"

namespace stillframe {

/// Decodes runs of packets, going only forward through a video.
class Decoder {
 public:
  /// A packet that `is_needed` turns down is decoded only if other frames may refer to it.
  Decoder(const Source& source, int threads, std::function<bool(int packet)> is_needed);

  void start(Run run);

  /// The run's next frame in display order, with the number of its packet as `pts`. Valid until
  /// the next call; null at the end of the run.
  const AVFrame* next();

  /// Whether any packet so far was rejected, or any frame patched up.
  bool met_damage() const { return met_damage_; }

 private:
  void feed();
  void note(int status);

  Demuxer demuxer_;
  Av<AVCodecContext> codec_;
  Av<AVFrame> frame_;
  std::function<bool(int packet)> is_needed_;
  bool can_skip_frames_;
  Run run_;
  int next_packet_ = 0;
  bool met_damage_ = false;
};

}  // namespace stillframe
