#pragma once

#include <cstddef>
#include <cstdint>

#include "media/image.h"

namespace stillframe {

/// The location of one patch in an image's bytes.
struct Patch {
  std::ptrdiff_t first_byte;
  std::ptrdiff_t stride;  ///< Bytes from one line of the image to the next.
  int side;               ///< In pixels.

  std::ptrdiff_t line_start(int line) const { return first_byte + line * stride; }
  std::ptrdiff_t line_bytes() const { return side * kPixelBytes; }
};

inline Patch patch_at(Size size, int side, int index) {
  const int columns = size.width / side;
  const std::ptrdiff_t stride = size.width * kPixelBytes;
  return {(index / columns * stride + index % columns * kPixelBytes) * side, stride, side};
}

/// Compares `now` with `before`, after passing each value of `before` through `expected`.
double mean_squared_difference(const Image& now, const Image& before, const Patch& patch,
                               const auto& expected) {
  std::int64_t sum = 0;
  for (int line = 0; line < patch.side; ++line) {
    const std::ptrdiff_t start = patch.line_start(line);
    int line_sum = 0;  // 32 bits, so that the loop vectorises well.
    for (std::ptrdiff_t i = start; i < start + patch.line_bytes(); ++i) {
      const auto difference = static_cast<std::int16_t>(now.rgb[i] - expected(before.rgb[i]));
      line_sum += difference * difference;
    }
    sum += line_sum;
  }
  return static_cast<double>(sum) / static_cast<double>(patch.side * patch.line_bytes());
}

}  // namespace stillframe
