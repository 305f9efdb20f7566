#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/digest.h"
#include "media/excerpt.h"
#include "media/probe.h"
#include "media/source.h"
#include "media/video.h"

namespace stillframe {

/// One image or video, in whatever form it came. Any thread may use it.
class MediaSource {
 public:
  virtual ~MediaSource() = default;

  /// What errors and warnings call it.
  virtual std::string name() const = 0;
  /// Describes an image, or what a video shows within `range`. `track` counts the video's tracks
  /// from 0, and by default is the one that a player takes.
  virtual MediaInfo probe(TimeRange range, std::optional<int> track = {}) const = 0;
  /// Of all that decides its pictures and their times. Reads the whole content.
  virtual Digest digest() const = 0;

  /// Passes an image, or some frames of a video as `decode_frames` does. Here they are indices into
  /// `info.frame_times`.
  virtual DecodeOutcome decode(const MediaInfo& info, std::span<const int> frames,
                               const DecodeOptions& options,
                               const FrameCallback& on_frame) const = 0;
};

std::shared_ptr<const MediaSource> media_of_file(std::shared_ptr<const ByteSource> source,
                                                 Animation animation = Animation::kAsVideo);

/// A video that its sender has sampled already, as one image file to a frame.
struct FrameList {
  std::vector<std::shared_ptr<const ByteSource>> frames;
  std::vector<double> times;  ///< Seconds, ascending.
  double duration;
};

std::shared_ptr<const MediaSource> media_of_frames(std::string name, FrameList list);

/// Footage whose pixels are not at hand. It can be laid out and looked up, and refuses to decode.
/// `info` stands for whatever range and track are asked for.
std::shared_ptr<const MediaSource> absent_media(std::string name, MediaInfo info,
                                                Digest digest = {});

/// A generous count of what decoding holds at once, beside the pictures that it gives.
std::int64_t decoding_bytes(MediaKind kind, Size size, int threads);

}  // namespace stillframe
