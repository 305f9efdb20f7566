#include "media/resize.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "media/resize/blend_lines.h"
#include "media/resize/weights.h"

namespace stillframe {
namespace {

/// in: [rows, columns, 3]; out: [columns, rows, 3].
void transpose(const std::uint8_t* in, int rows, int columns, std::uint8_t* out) {
  // Copying four bytes is faster than three. The next pixel overwrites the extra byte.
  constexpr int kWordBytes = 4;
  for (std::ptrdiff_t x = 0; x < columns; ++x) {
    for (std::ptrdiff_t y = 0; y + 1 < rows; ++y, out += kPixelBytes) {
      std::memcpy(out, in + kPixelBytes * (y * columns + x), kWordBytes);
    }
    std::memcpy(out, in + kPixelBytes * (std::ptrdiff_t{rows - 1} * columns + x), kPixelBytes);
    out += kPixelBytes;
  }
}

/// Transposes each band of rows, so that the vectorised vertical filter can do the horizontal pass
/// too.
Image resize_width(const Image& image, const FixedAxisWeights& axis) {
  constexpr int kBandRows = 64;
  const auto [old_width, height] = image.size;
  const int width = static_cast<int>(axis.outputs.size());
  Image resized = black_image({width, height});
  std::vector<std::uint8_t> old_columns(kPixelBytes * std::min(kBandRows, height) * old_width);
  std::vector<std::uint8_t> columns(kPixelBytes * std::min(kBandRows, height) * width);
  for (int top = 0; top < height; top += kBandRows) {
    const int rows = std::min(kBandRows, height - top);
    transpose(&image.rgb[kPixelBytes * old_width * top], rows, old_width, old_columns.data());
    blend_lines(axis, old_columns.data(), kPixelBytes * rows, columns.data());
    transpose(columns.data(), width, rows, &resized.rgb[kPixelBytes * width * top]);
  }
  return resized;
}

Image resize_height(const Image& image, const FixedAxisWeights& axis) {
  Image resized = black_image({image.size.width, static_cast<int>(axis.outputs.size())});
  blend_lines(axis, image.rgb.data(), kPixelBytes * image.size.width, resized.rgb.data());
  return resized;
}

/// The filter weights that resize one `side` of `from` through all of `sizes`. Empty if that side
/// never changes.
std::optional<FixedAxisWeights> weights_through(Size from, std::span<const Size> sizes,
                                                int Size::* side, Filter filter) {
  AxisWeights axis;
  for (const Size& size : sizes) {
    expect(from.*side > 0 && size.*side > 0, "sizes of at least one pixel");
    if (size.*side == from.*side) continue;
    AxisWeights step = axis_weights(from.*side, size.*side, filter);
    axis = axis.empty() ? std::move(step) : compose(axis, step);
    from = size;
  }
  if (axis.empty()) return std::nullopt;
  return to_fixed_point(axis);
}

}  // namespace

Image resize(const Image& image, Size size, Filter filter) {
  return resize_through(image, {&size, 1}, filter);
}

Image resize_through(const Image& image, std::span<const Size> sizes, Filter filter) {
  const auto across = weights_through(image.size, sizes, &Size::width, filter);
  const auto down = weights_through(image.size, sizes, &Size::height, filter);
  // The horizontal pass comes first, as in torchvision. The image is rounded between the passes, so
  // their order affects the result.
  if (across && down) return resize_height(resize_width(image, *across), *down);
  if (across) return resize_width(image, *across);
  if (down) return resize_height(image, *down);
  return image;
}

}  // namespace stillframe
