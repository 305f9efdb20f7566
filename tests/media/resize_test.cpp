#include "media/resize.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "media/pictures.h"

namespace stillframe {
namespace {

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / std::numbers::pi / x; }

double plain_kernel(Filter filter, double x) {
  if (filter == Filter::kBilinear) return std::max(1 - x, 0.0);
  if (filter == Filter::kLanczos) return x < 3 ? sinc(x) * sinc(x / 3) : 0;
  if (x < 1) return 1.5 * x * x * x - 2.5 * x * x + 1;
  return x < 2 ? -0.5 * x * x * x + 2.5 * x * x - 4 * x + 2 : 0;
}

std::vector<double> plain_resize_line(const std::vector<double>& line, int length, Filter filter) {
  const double step = static_cast<double>(line.size()) / length;
  std::vector<double> resized(length);
  for (int out = 0; out < length; ++out) {
    double total = 0;
    for (int in = 0; in < std::ssize(line); ++in) {
      const double distance = std::abs(in + 0.5 - (out + 0.5) * step) / std::max(step, 1.0);
      const double weight = plain_kernel(filter, distance);
      resized[out] += weight * line[in];
      total += weight;
    }
    resized[out] /= total;
  }
  return resized;
}

/// Takes each row through one `side` of `sizes`, and writes it as a column.
Image plain_pass(const Image& image, const std::vector<Size>& sizes, int Size::* side,
                 Filter filter) {
  const auto [width, height] = image.size;
  Image turned = black_image({height, sizes.back().*side});
  for (int y = 0; y < height; ++y) {
    for (int channel = 0; channel < 3; ++channel) {
      std::vector<double> line(width);
      for (int x = 0; x < width; ++x) line[x] = image.rgb[(y * width + x) * 3 + channel];
      for (const Size& size : sizes) line = plain_resize_line(line, size.*side, filter);
      for (int x = 0; x < std::ssize(line); ++x) {
        turned.rgb[(x * height + y) * 3 + channel] = std::lround(std::clamp(line[x], 0.0, 255.0));
      }
    }
  }
  return turned;
}

Image plain_resize(const Image& image, const std::vector<Size>& sizes, Filter filter) {
  return plain_pass(plain_pass(image, sizes, &Size::width, filter), sizes, &Size::height, filter);
}

Size any_size() { return {*rc::gen::inRange(1, 80), *rc::gen::inRange(1, 80)}; }

Filter any_filter() {
  return *rc::gen::element(Filter::kBilinear, Filter::kBicubic, Filter::kLanczos);
}

TEST(Resize, MatchesItsPlainTwin) {
  EXPECT_TRUE(rc::check([] {
    const Image image = noise_image(any_size(), *rc::gen::arbitrary<unsigned>());
    std::vector<Size> sizes(*rc::gen::inRange(1, 4));
    std::ranges::generate(sizes, any_size);
    const Filter filter = any_filter();

    const Image fast = resize_through(image, sizes, filter);
    const Image plain = plain_resize(image, sizes, filter);
    RC_ASSERT(fast.size == sizes.back());
    int total_error = 0;
    for (std::size_t i = 0; i < plain.rgb.size(); ++i) {
      // Each of the two passes may round the other way.
      const int error = std::abs(fast.rgb[i] - plain.rgb[i]);
      RC_ASSERT(error <= 2);
      total_error += error;
    }
    RC_ASSERT(total_error <= std::ssize(plain.rgb) / 3 + 3);
  }));
}

TEST(Resize, KeepsAFlatColour) {
  EXPECT_TRUE(rc::check([] {
    const auto level = *rc::gen::arbitrary<std::uint8_t>();
    Image image = black_image(any_size());
    std::ranges::fill(image.rgb, level);
    const Size size = any_size();
    const Image resized = resize(image, size, any_filter());
    RC_ASSERT(std::ranges::count(resized.rgb, level) == kPixelBytes * size.width * size.height);
  }));
}

TEST(Resize, ToTheSameSizeChangesNothing) {
  const Image image = noise_image({9, 7}, 1);
  EXPECT_EQ(resize(image, image.size, Filter::kLanczos).rgb, image.rgb);
  EXPECT_EQ(resize_through(image, {}, Filter::kLanczos).rgb, image.rgb);
}

TEST(Resize, IsTheSameOnEveryInstructionSet) {
  const Image image = noise_image({131, 77}, 1);
  const Image expected = resize(image, {59, 90}, Filter::kLanczos);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(resize(image, expected.size, Filter::kLanczos).rgb, expected.rgb)
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace stillframe
