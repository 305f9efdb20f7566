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

/// An 8-bit sRGB image, already rotated for display.
struct Image {
  Size size;
  std::vector<std::uint8_t> rgb;  ///< [height, width, 3]
};

inline constexpr std::ptrdiff_t kPixelBytes = 3;

/// The limit on an image or frame, against decompression bombs. This many pixels take 384 MB as
/// RGB.
inline constexpr std::int64_t kMaxPixels = 128'000'000;

/// Fails if `size` has more than `kMaxPixels`, with an error that starts with `name`.
void check_pixel_limit(std::string_view name, Size size);

/// Composites one channel of a pixel over a background. Alpha is straight (not premultiplied).
constexpr std::uint8_t composite(int level, int alpha, int background) {
  return (level * alpha + background * (255 - alpha) + 127) / 255;
}

/// The size with the same aspect ratio and about `pixels` pixels, unless it has fewer already.
Size shrunk_to(Size size, int pixels);

Image black_image(Size size);

Image crop(const Image& image, int left, int top, Size size);

}  // namespace stillframe
