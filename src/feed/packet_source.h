#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "feed/feed.h"
#include "media/video/colour_tags.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"

namespace stillframe::feed {

/// What it takes to decode and show a video track. Unlike an `AVStream`, it outlives its demuxer.
struct Track {
  Track(const AVStream& stream, const ColourTags& tags, std::shared_ptr<const VideoIndex> index)
      : codec(own(avcodec_parameters_alloc())),
        pixel_aspect(stream.sample_aspect_ratio),
        colour_tags(tags),
        framing(std::move(index)) {
    check_allocation(avcodec_parameters_copy(codec.get(), stream.codecpar));
  }

  Av<AVCodecParameters> codec;
  AVRational pixel_aspect;  ///< The container's, or 0.
  ColourTags colour_tags;
  std::shared_ptr<const VideoIndex> framing;  ///< Only for its viewport, orientation and profile.
};

/// One coded frame. Packets come in decoding order, so their times need not ascend.
struct Packet {
  Av<AVPacket> data;
  /// Each connection to a stream has its own.
  std::shared_ptr<const Track> track;
  double time;   ///< When its frame appears, in seconds.
  double until;  ///< When the next frame replaces it, as far as that is known.
  /// If false, it is there only because later frames refer to it.
  bool may_be_sampled = true;
  bool has_codec_parameters = false;  ///< See `VideoIndex::Packet`.
};

/// The camera has been lost. One comes for each attempt to reach it, and the first has the cause.
struct Outage {
  double time;  ///< What the stream's time would be by now.
  std::optional<Diagnostic> cause{};
};

struct End {};

using Arrival = std::variant<Packet, Diagnostic, Outage, End>;

class PacketSource {
 public:
  virtual ~PacketSource() = default;

  /// Waits for what comes next. A `Diagnostic` is a warning.
  virtual Arrival next() = 0;

  /// A file's length in seconds.
  virtual std::optional<double> duration() const { return std::nullopt; }
  /// The time of day at time 0, if the source is live.
  virtual std::optional<TimeOfDay> epoch() const { return std::nullopt; }
  virtual std::int64_t download_bytes() const { return 0; }
  virtual double seconds_skipped() const { return 0; }
};

}  // namespace stillframe::feed
