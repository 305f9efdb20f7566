#pragma once

#include <functional>

#include "media/byte_source.h"
#include "media/video/ffmpeg.h"
#include "media/video/packet_reader.h"
#include "media/video/runs.h"

namespace stillframe {

/// Wraps an FFmpeg video decoder. It decodes runs of packets (see runs.h), and only ever seeks
/// forward.
class Decoder {
 public:
  /// A packet for which `is_needed` returns false is skipped, unless other frames may refer to it.
  Decoder(
      const ByteSource& source, const VideoIndex& index, int threads,
      std::function<bool(int packet)> is_needed = [](int) { return true; });

  const AVCodecContext& codec() const { return *codec_; }

  void start(Run run);
  /// Starts a run from the first keyframe to the end of the video.
  void start_at_beginning();

  /// The run's next frame in display order, or null at its end. The frame is valid until the next
  /// call. Its `pts` is not a time, but the number of its entry in `VideoIndex::packets`.
  const AVFrame* next();

  /// Whether the decoder has rejected a packet or concealed an error in this run.
  bool saw_damage() const { return saw_damage_; }

 private:
  void feed();
  void check_status(int status);
  int assign_entry(int packet);

  const VideoIndex& index_;
  PacketReader reader_;
  Av<AVCodecContext> codec_;
  Av<AVFrame> frame_;
  std::function<bool(int packet)> is_needed_;
  bool can_skip_frames_;
  Run run_;
  int next_packet_ = 0;
  int latest_packet_ = 0;  ///< The highest packet that has given a frame in this run.
  int last_entry_ = 0;
  bool saw_damage_ = false;
};

}  // namespace stillframe
