#include "media/image.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace stillframe {

void check_pixel_limit(std::string_view name, Size size) {
  if (std::int64_t{size.width} * size.height > kMaxPixels) {
    fail("{}: {}x{} is over the limit of {} million pixels", name, size.width, size.height,
         kMaxPixels / 1'000'000);
  }
}

Size shrunk_to(Size size, int pixels) {
  const double scale = std::min(std::sqrt(1.0 * pixels / size.width / size.height), 1.0);
  const auto scaled = [&](int side) { return std::max<int>(std::lround(scale * side), 1); };
  return {scaled(size.width), scaled(size.height)};
}

Image black_image(Size size) {
  expect(size.width > 0 && size.height > 0, "an image of at least one pixel");
  return {size, std::vector<std::uint8_t>(kPixelBytes * size.width * size.height)};
}

Image crop(const Image& image, int left, int top, Size size) {
  expect(left >= 0 && size.width <= image.size.width - left && top >= 0 &&
             size.height <= image.size.height - top,
         "a crop inside the image");
  Image part = black_image(size);
  for (int y = 0; y < size.height; ++y) {
    std::copy_n(&image.rgb[kPixelBytes * image.size.width * (top + y) + kPixelBytes * left],
                kPixelBytes * size.width, &part.rgb[kPixelBytes * size.width * y]);
  }
  return part;
}

}  // namespace stillframe
