#pragma once

#include <cstdint>
#include <vector>

namespace stillframe {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

/// Upright sRGB pixels.
struct Image {
  Size size;
  std::vector<std::uint8_t> rgb;  ///< [height, width, 3]
};

Image crop(const Image& image, int left, int top, Size size);

}  // namespace stillframe
