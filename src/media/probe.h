#pragma once

#include <memory>
#include <string>
#include <vector>

#include "media/image.h"
#include "media/source.h"
#include "stillframe/media.h"

namespace stillframe {

struct VideoIndex;

/// What can be known of an image or video without decoding its pixels.
struct MediaInfo {
  MediaKind kind = MediaKind::kImage;
  Size size;  ///< As a player shows it.
  /// When each frame appears, ascending, in seconds from the first. Empty for an image.
  std::vector<double> frame_times{};
  double duration = 0;      ///< Seconds until the last frame ends.
  bool is_sampled = false;  ///< Its sender chose the frames, and a model is to see each of them.
  std::vector<std::string> warnings{};
  /// Where `decode_frames` finds each frame. Null for an image.
  std::shared_ptr<const VideoIndex> index{};

  int frame_count() const { return static_cast<int>(frame_times.size()); }
  /// Frames a second, on average.
  double frame_rate() const { return frame_count() / duration; }
};

/// Tells images from videos by content, and refuses anything else.
MediaInfo probe(const Source& source, bool animated_gif_is_video = true);

}  // namespace stillframe
