#pragma once

#include <memory>
#include <optional>
#include <string>

#include "feed/packet_source.h"
#include "feed/stream/clock.h"
#include "feed/stream/transport.h"

namespace stillframe::feed {

/// For frames that do not say how long they last. It is what FFmpeg assumes.
inline constexpr double kAssumedFrameRate = 25;

/// Picks one video track out of a connection. Unlike `Demuxer`, it reads nothing ahead to learn
/// about the stream, since that would delay the first frame by seconds.
class StreamDemuxer {
 public:
  /// `track` counts video tracks from 0. By default, the one that a player would choose.
  StreamDemuxer(std::string name, Transport& transport, std::optional<int> track);

  struct Stamped {
    Packet packet;  ///< Without its times.
    Stamp stamp;
  };

  /// Starts at the first keyframe. Nothing at the end.
  std::optional<Stamped> next();

  /// Whether no frame refers to another, so that any may be dropped.
  bool is_intra_only() const;
  /// Whether it holds JPEGs with nothing that says how fast they follow each other.
  bool lacks_frame_rate() const;
  /// Whether it has played for as long as it said that it would. A camera says no such thing.
  bool has_played_out() const;

 private:
  /// Reads the next packet of the chosen track into `packet_`.
  bool read();
  void choose_track();
  Stamp stamp() const;

  std::string name_;
  Transport& transport_;
  std::optional<int> number_;
  Av<AVPacket> packet_;
  AVStream* stream_ = nullptr;
  std::shared_ptr<const Track> track_;
  double seconds_read_ = 0;
};

}  // namespace stillframe::feed
