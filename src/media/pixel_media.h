#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "media/media_source.h"

namespace stillframe {

/// An image or a video that the caller has already decoded, such as a NumPy array.
struct Pixels {
  std::shared_ptr<const std::uint8_t> bytes;  ///< [frames, height, width, channels], in sRGB.
  Size size;
  int channels;  ///< 3 for RGB, or 4 for RGBA.
  // The remaining fields are for a video. An image has no times.
  std::vector<double> times{};  ///< Seconds, ascending.
  double duration = 0;
  /// If true, the model sees every frame. If false, frames are sampled as from a video file.
  bool is_sampled = true;
};

std::shared_ptr<const MediaSource> media_of_pixels(std::string name, Pixels pixels);

}  // namespace stillframe
