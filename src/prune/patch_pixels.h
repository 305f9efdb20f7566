#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "media/image.h"

namespace stillframe {

/// The location of one patch in an image's bytes.
struct Patch {
  std::ptrdiff_t first_byte;
  std::ptrdiff_t stride;  ///< Bytes from one line of the image to the next.
  int side;               ///< In pixels.

  std::ptrdiff_t line_start(int line) const { return first_byte + line * stride; }
  std::ptrdiff_t line_bytes() const { return side * kPixelBytes; }
  std::ptrdiff_t bytes() const { return side * line_bytes(); }
  int left() const { return static_cast<int>(first_byte % stride / kPixelBytes); }
  int top() const { return static_cast<int>(first_byte / stride); }

  std::span<const std::uint8_t> line_of(const Image& image, int line) const {
    return std::span(image.rgb).subspan(line_start(line), line_bytes());
  }
};

inline Patch patch_at(Size size, int side, int index) {
  const int columns = size.width / side;
  const std::ptrdiff_t stride = size.width * kPixelBytes;
  return {(index / columns * stride + index % columns * kPixelBytes) * side, stride, side};
}

/// Compares two lines, after passing each value of `before` through `expected`.
int squared_difference(std::span<const std::uint8_t> now, std::span<const std::uint8_t> before,
                       const auto& expected) {
  int sum = 0;  // 32 bits, so that the loop vectorises well.
  for (std::size_t i = 0; i < now.size(); ++i) {
    const auto difference = static_cast<std::int16_t>(now[i] - expected(before[i]));
    sum += difference * difference;
  }
  return sum;
}

double mean_squared_difference(const Image& now, const Image& before, const Patch& patch,
                               const auto& expected) {
  std::int64_t sum = 0;
  for (int line = 0; line < patch.side; ++line) {
    sum += squared_difference(patch.line_of(now, line), patch.line_of(before, line), expected);
  }
  return static_cast<double>(sum) / static_cast<double>(patch.bytes());
}

}  // namespace stillframe
