#include "models/patches.h"

#include "base/error.h"

namespace stillframe {
namespace {

std::vector<float> read_channels(const Config& settings, std::string_view key) {
  auto values = settings.get<std::vector<float>>(key, {0.5F});
  if (values.size() == 1) values.resize(3, values[0]);
  if (values.size() != 3) settings.reject(key, "must have a number for each of three channels");
  return values;
}

}  // namespace

PixelScale PixelScale::read(const Config& settings) {
  const float rescale =
      settings.get("do_rescale", true) ? settings.get("rescale_factor", 1.0F / 255) : 1;
  if (!settings.get("do_normalize", true)) return {{rescale, rescale, rescale}, {}};

  const std::vector<float> mean = read_channels(settings, "image_mean");
  const std::vector<float> deviation = read_channels(settings, "image_std");
  PixelScale scale{};
  for (int channel = 0; channel < 3; ++channel) {
    if (deviation[channel] <= 0) settings.reject("image_std", "must be positive");
    scale.gain[channel] = rescale / deviation[channel];
    scale.offset[channel] = -mean[channel] / deviation[channel];
  }
  return scale;
}

void append_patches(const Image& image, std::span<const int> patches, int patch_size,
                    const PixelScale& scale, std::vector<float>& out) {
  const int patches_across = image.size.width / patch_size;
  const std::size_t start = out.size();
  out.resize(start + patches.size() * 3 * patch_size * patch_size);
  float* next = out.data() + start;
  for (const int patch : patches) {
    const int top = patch / patches_across * patch_size;
    const int left = patch % patches_across * patch_size;
    expect(patch >= 0 && top + patch_size <= image.size.height, "a patch of the image");
    for (int channel = 0; channel < 3; ++channel) {
      for (int y = top; y < top + patch_size; ++y) {
        const std::uint8_t* row = &image.rgb[(y * image.size.width + left) * 3 + channel];
        for (int x = 0; x < patch_size; ++x) {
          *next++ = row[3 * x] * scale.gain[channel] + scale.offset[channel];
        }
      }
    }
  }
}

std::vector<int> patches_by_block(Size grid, int block) {
  std::vector<int> order;
  for (int top = 0; top < grid.height; top += block) {
    for (int left = 0; left < grid.width; left += block) {
      for (int i = 0; i < block * block; ++i) {
        order.push_back((top + i / block) * grid.width + left + i % block);
      }
    }
  }
  return order;
}

}  // namespace stillframe
