#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "media/byte_source.h"
#include "media/image.h"
#include "stillframe/error.h"
#include "stillframe/media.h"

namespace stillframe {

struct VideoIndex;

/// The position of an excerpt (a time range) within its whole video.
struct Excerpt {
  int first_frame;
  double start;  ///< Seconds.
  double whole_duration;
};

/// The result of probing an image, a video or an excerpt of one: all that is needed to lay out a
/// prompt before any frame is decoded for it.
struct MediaInfo {
  MediaKind kind = MediaKind::kImage;
  Size size;  ///< The display size, after cropping, rotation and pixel aspect ratio.
  /// Each frame's display time, ascending, in seconds from the first frame. Empty for an image.
  std::vector<double> frame_times{};
  double duration = 0;  ///< Seconds until the last frame ends.
  /// The client chose these frames, so the model sees all of them without further sampling.
  bool is_sampled = false;
  std::vector<Diagnostic> warnings{};
  /// The packet index of the whole video, for seeking. Null for formats that FFmpeg does not
  /// decode.
  std::shared_ptr<const VideoIndex> index{};
  /// Set for an excerpt. `frame_times` and `duration` are then relative to the excerpt's start.
  std::optional<Excerpt> excerpt{};

  int frame_count() const { return static_cast<int>(frame_times.size()); }
  /// The average number of frames a second.
  double frame_rate() const { return frame_count() / duration; }

  // These convert to the times and frame numbers of the whole video, which are what models and
  // users see.
  double start() const { return excerpt ? excerpt->start : 0; }
  double time_of(int frame) const { return start() + frame_times[frame]; }
  double whole_duration() const { return excerpt ? excerpt->whole_duration : duration; }
  std::vector<int> in_whole_video(std::span<const int> frames) const {
    std::vector<int> numbers(frames.begin(), frames.end());
    for (int& number : numbers) number += excerpt ? excerpt->first_frame : 0;
    return numbers;
  }
};

/// How to treat an animated image, such as a GIF.
enum class Animation { kAsVideo, kFirstPicture };

/// Describes an image or a video, telling them apart by content, and fails for anything else.
/// `track` picks a video track, numbered from 0. The default is the track that a player would
/// choose, with a warning if there are others.
MediaInfo probe(const ByteSource& source, Animation animation = Animation::kAsVideo,
                std::optional<int> track = {});

}  // namespace stillframe
