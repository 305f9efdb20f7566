#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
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

inline constexpr std::ptrdiff_t kPixelBytes = 3;

/// A small file can describe a picture that fills the memory. This many pixels take 384 MB.
inline constexpr std::int64_t kMaxPixels = 128'000'000;

/// Refuses a picture of more than `kMaxPixels`, in a message that starts with `name`.
void check_pixel_limit(std::string_view name, Size size);

/// One channel of a pixel with opacity, as it shows over a background.
constexpr std::uint8_t blend(int level, int alpha, int background) {
  return (level * alpha + background * (255 - alpha) + 127) / 255;
}

Image black_image(Size size);

Image crop(const Image& image, int left, int top, Size size);

}  // namespace stillframe
