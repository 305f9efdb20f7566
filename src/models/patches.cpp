#include "models/patches.h"

#include <algorithm>

#include "base/error.h"
#include "base/huge_pages.h"

namespace stillframe {
namespace {

constexpr float kByteScale = 1.0F / 255;

std::vector<float> read_channels(const Config& settings, std::string_view key) {
  auto values = settings.get<std::vector<float>>(key, {0.5F});
  if (values.size() == 1) values.resize(3, values[0]);
  if (values.size() != 3) settings.reject(key, "must have a number for each of three channels");
  return values;
}

PixelScale read_normalization(const Config& settings, float rescale, std::string_view mean_key,
                              std::string_view std_key) {
  const std::vector<float> mean = read_channels(settings, mean_key);
  const std::vector<float> deviation = read_channels(settings, std_key);
  PixelScale scale{};
  for (int channel = 0; channel < 3; ++channel) {
    if (deviation[channel] <= 0) settings.reject(std_key, "must be positive");
    scale.gain[channel] = rescale / deviation[channel];
    scale.offset[channel] = -mean[channel] / deviation[channel];
  }
  return scale;
}

/// What each byte stands for, in each channel.
using PixelValues = std::array<std::array<float, UINT8_MAX + 1>, 3>;

PixelValues tabulate(const PixelScale& scale) {
  PixelValues values;
  for (int channel = 0; channel < 3; ++channel) {
    for (int byte = 0; byte <= UINT8_MAX; ++byte) {
      values[channel][byte] = byte * scale.gain[channel] + scale.offset[channel];
    }
  }
  return values;
}

void write_patch(std::span<const Image> frames, int patch, PatchShape shape,
                 const PixelValues& values, float* out) {
  const Size size = frames.front().size;
  const int patches_across = size.width / shape.size;
  const int top = patch / patches_across * shape.size;
  const int left = patch % patches_across * shape.size;
  expect(patch >= 0 && top + shape.size <= size.height, "a patch of the image");
  const int per_channel = shape.values() / 3;
  for (int i = 0; i < shape.frames; ++i) {
    const Image& frame = frames[std::min<std::size_t>(i, frames.size() - 1)];
    for (int y = top; y < top + shape.size; ++y) {
      const std::uint8_t* pixel = &frame.rgb[(y * size.width + left) * kPixelBytes];
      for (int x = 0; x < shape.size; ++x, ++out) {
        for (int channel = 0; channel < 3; ++channel) {
          out[channel * per_channel] = values[channel][*pixel++];
        }
      }
    }
  }
}

}  // namespace

PixelScale PixelScale::read(const Config& settings) {
  const float rescale =
      settings.get("do_rescale", true) ? settings.get("rescale_factor", kByteScale) : 1;
  if (!settings.get("do_normalize", true)) return {{rescale, rescale, rescale}, {}};
  return read_normalization(settings, rescale, "image_mean", "image_std");
}

PixelScale PixelScale::normalizing(const Config& settings, std::string_view mean_key,
                                   std::string_view std_key) {
  for (const std::string_view key : {mean_key, std_key}) {
    if (!settings.contains(key)) settings.reject(key, "is missing");
  }
  return read_normalization(settings, kByteScale, mean_key, std_key);
}

Tensor upload_patches(Platform& platform, std::span<const PatchRows> slices, PatchShape shape,
                      const PixelScale& scale) {
  std::size_t count = 0;
  for (const PatchRows& slice : slices) {
    count += (slice.patches.size() + slice.blank_rows) * shape.values();
  }
  // To fault in small pages would take longer than a GPU takes to encode them.
  const std::shared_ptr<void> memory = allocate_huge_pages(count * sizeof(float));
  const std::span rows(static_cast<float*>(memory.get()), count);

  const PixelValues values = tabulate(scale);
  float* next = rows.data();
  for (const PatchRows& slice : slices) {
    for (const int patch : slice.patches) {
      write_patch(slice.frames, patch, shape, values, next);
      next += shape.values();
    }
    next = std::fill_n(next, slice.blank_rows * shape.values(), 0.0F);
  }
  return platform.upload(rows, shape.values());
}

}  // namespace stillframe
