#include "models/patches.h"

#include <algorithm>

#include "base/error.h"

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

void append_patches(std::span<const Image> frames, std::span<const int> patches, PatchShape shape,
                    const PixelScale& scale, std::vector<float>& out) {
  const Size size = frames.front().size;
  const int patches_across = size.width / shape.size;
  const std::size_t start = out.size();
  out.resize(start + patches.size() * shape.values());
  float* next = out.data() + start;
  for (const int patch : patches) {
    const int top = patch / patches_across * shape.size;
    const int left = patch % patches_across * shape.size;
    expect(patch >= 0 && top + shape.size <= size.height, "a patch of the image");
    for (int plane = 0; plane < 3 * shape.frames; ++plane) {
      const int channel = plane / shape.frames;
      const Image& frame = frames[std::min<std::size_t>(plane % shape.frames, frames.size() - 1)];
      for (int y = top; y < top + shape.size; ++y) {
        const std::uint8_t* row = &frame.rgb[(y * size.width + left) * 3 + channel];
        for (int x = 0; x < shape.size; ++x) {
          *next++ = row[3 * x] * scale.gain[channel] + scale.offset[channel];
        }
      }
    }
  }
}

}  // namespace stillframe
