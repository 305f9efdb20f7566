#pragma once

#include <array>
#include <span>
#include <vector>

#include "checkpoint/config.h"
#include "media/image.h"
#include "platform/platform.h"

namespace stillframe {

/// An image processor's rescale and normalize steps in one: byte * gain + offset, for each channel.
struct PixelScale {
  std::array<float, 3> gain;
  std::array<float, 3> offset;

  /// Reads rescale_factor, image_mean and image_std from an image processor's config.
  static PixelScale read(const Config& settings);
  /// Reads a mean and a standard deviation, on a scale of 0 to 1, from the given keys.
  static PixelScale normalizing(const Config& settings, std::string_view mean_key,
                                std::string_view std_key);

  bool operator==(const PixelScale&) const = default;
};

struct PatchShape {
  int size;  ///< The side of a patch, in pixels.
  int frames = 1;

  int values() const { return 3 * frames * size * size; }
};

/// Some patches of one slice, as rows of a vision encoder's input.
struct PatchRows {
  std::span<const Image> frames;  ///< If they are fewer than a patch is deep, the last repeats.
  std::vector<int> patches;       ///< Numbered row by row.
  int blank_rows = 0;             ///< Rows of zeros that follow them, for class tokens.
};

/// Patchify: each row has a patch's normalized pixels as [3, frames, size, size]. That is the
/// layout of the patch embedding's convolution weights, so the convolution becomes a matrix
/// product.
Tensor upload_patches(Platform& platform, std::span<const PatchRows> slices, PatchShape shape,
                      const PixelScale& scale);

}  // namespace stillframe
