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

/// One image or video of a request: a file, a list of frames, or pixels in memory. It is
/// thread-safe.
class MediaSource {
 public:
  virtual ~MediaSource() = default;

  /// The name that errors and warnings use for this item.
  virtual std::string name() const = 0;
  /// Describes an image, or the part of a video within `range`. `track` picks a video track,
  /// numbered from 0. The default is the track that a player would choose.
  virtual MediaInfo probe(TimeRange range, std::optional<int> track = {}) const = 0;
  /// A digest of everything that determines the pictures and their times, for use in cache keys.
  /// The first call reads the whole content, unless it is a local file that was hashed before.
  virtual Digest digest() const = 0;

  /// Passes an image, or the chosen frames of a video, to `on_frame` as `decode_frames` does. Here
  /// `frames` are indices into `info.frame_times`. Memory does not grow with the number of frames.
  /// `on_frame` runs on the calling thread, and may block (decoding then waits) or throw.
  virtual DecodeOutcome decode(const MediaInfo& info, std::span<const int> frames,
                               const DecodeOptions& options,
                               const FrameCallback& on_frame) const = 0;
};

std::shared_ptr<const MediaSource> media_of_file(std::shared_ptr<const ByteSource> source,
                                                 Animation animation = Animation::kAsVideo);

/// A video that the client has already sampled, and sent as one image file for each frame.
struct FrameList {
  std::vector<std::shared_ptr<const ByteSource>> frames;
  std::vector<double> times;  ///< Seconds, ascending.
  double duration;
};

std::shared_ptr<const MediaSource> media_of_frames(std::string name, FrameList list);

/// A placeholder for media whose pixels are not available. It can be laid out and looked up in the
/// encoder cache, but decoding it fails. `probe` returns `info` for any range and track.
std::shared_ptr<const MediaSource> absent_media(std::string name, MediaInfo info,
                                                Digest digest = {});

/// An upper estimate of the decoder's working memory. It excludes the frames that the caller keeps.
std::int64_t decoding_bytes(MediaKind kind, Size size, int threads);

}  // namespace stillframe
