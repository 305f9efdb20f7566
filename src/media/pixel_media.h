#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "media/media_source.h"

namespace stillframe {

/// An image, or the frames of a video, that its sender has decoded.
struct Pixels {
  std::shared_ptr<const std::uint8_t> bytes;  ///< [frames, height, width, channels], in sRGB.
  Size size;
  int channels;  ///< 3, or 4 with opacity last.
  // Of a video:
  std::vector<double> times{};  ///< Seconds, ascending.
  double duration = 0;
  bool is_sampled = true;  ///< Otherwise the model takes frames from them as from a file.
};

std::shared_ptr<const MediaSource> media_of_pixels(std::string name, Pixels pixels);

}  // namespace stillframe
