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

/// Where a part of a video lies in the whole.
struct Excerpt {
  int first_frame;
  double start;  ///< Seconds.
  double whole_duration;
};

/// What can be known of an image, a video or a part of one, short of decoding it.
struct MediaInfo {
  MediaKind kind = MediaKind::kImage;
  Size size;  ///< As a player shows it.
  /// When each frame appears, ascending, in seconds from the first. Empty for an image.
  std::vector<double> frame_times{};
  double duration = 0;      ///< Seconds until the last frame ends.
  bool is_sampled = false;  ///< Its sender chose the frames, and a model is to see each of them.
  std::vector<Diagnostic> warnings{};
  /// Where FFmpeg finds each frame of the whole video. Null for what libvips decodes.
  std::shared_ptr<const VideoIndex> index{};
  /// Set if the times and the duration above are those of a part, counted from its own start.
  std::optional<Excerpt> excerpt{};

  int frame_count() const { return static_cast<int>(frame_times.size()); }
  /// Frames a second, on average.
  double frame_rate() const { return frame_count() / duration; }

  // On the clock of the whole video, which is the one that models and users are told of:
  double start() const { return excerpt ? excerpt->start : 0; }
  double time_of(int frame) const { return start() + frame_times[frame]; }
  double whole_duration() const { return excerpt ? excerpt->whole_duration : duration; }
  std::vector<int> in_whole_video(std::span<const int> frames) const {
    std::vector<int> numbers(frames.begin(), frames.end());
    for (int& number : numbers) number += excerpt ? excerpt->first_frame : 0;
    return numbers;
  }
};

/// How to take an image file that moves, such as an animated GIF.
enum class Animation { kAsVideo, kFirstPicture };

/// Tells images from videos by content, and refuses anything else. `track` counts a video's
/// tracks from 0. By default it is the one that a player takes, with a warning if there are more.
MediaInfo probe(const ByteSource& source, Animation animation = Animation::kAsVideo,
                std::optional<int> track = {});

}  // namespace stillframe
