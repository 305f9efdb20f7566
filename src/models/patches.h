#pragma once

#include <array>
#include <span>
#include <vector>

#include "checkpoint/config.h"
#include "media/image.h"

namespace stillframe {

/// Turns a byte of each channel into the number that a vision encoder expects: byte * gain +
/// offset.
struct PixelScale {
  std::array<float, 3> gain;
  std::array<float, 3> offset;

  /// From an image processor's settings.
  static PixelScale read(const Config& settings);
  /// From a mean and a deviation for each channel, on a scale of 0 to 1.
  static PixelScale normalizing(const Config& settings, std::string_view mean_key,
                                std::string_view deviation_key);

  bool operator==(const PixelScale&) const = default;
};

struct PatchShape {
  int size;  ///< Pixels to a side.
  int frames = 1;

  int values() const { return 3 * frames * size * size; }
};

/// Appends the given patches, each as [3, frames, size, size]: the order of a convolution's
/// weights, which makes patch embedding a plain product. Patches are counted row by row. The last
/// of `frames` stands in for any that are missing.
void append_patches(std::span<const Image> frames, std::span<const int> patches, PatchShape shape,
                    const PixelScale& scale, std::vector<float>& out);

}  // namespace stillframe
