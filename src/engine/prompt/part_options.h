#pragma once

#include <optional>

#include "stillframe/media.h"

namespace stillframe {

/// The media options that a sender may set for one image or video alone.
struct PartOptions {
  std::optional<double> start{};
  std::optional<double> end{};
  std::optional<double> fps{};
  std::optional<int> video_track{};
  std::optional<ImageDetail> image_detail{};
  std::optional<int> min_pixels{};
  std::optional<int> max_pixels{};

  /// The options for all media, with these in the place of theirs.
  MediaOptions over(MediaOptions options) const {
    if (start) options.start = start;
    if (end) options.end = end;
    if (fps) options.fps = fps;
    if (video_track) options.video_track = video_track;
    if (image_detail) options.image_detail = *image_detail;
    if (min_pixels) options.min_pixels = min_pixels;
    if (max_pixels) options.max_pixels = max_pixels;
    return options;
  }
};

}  // namespace stillframe
