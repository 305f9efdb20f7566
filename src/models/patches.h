#pragma once

#include <array>
#include <span>
#include <vector>

#include "checkpoint/config.h"
#include "media/image.h"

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

/// Patchify: appends the normalized pixels of each given patch as [3, frames, size, size]. That is
/// the layout of the patch embedding's convolution weights, so the convolution becomes a matrix
/// product. Patches are numbered row by row. If `frames` is too short, its last frame repeats.
void append_patches(std::span<const Image> frames, std::span<const int> patches, PatchShape shape,
                    const PixelScale& scale, std::vector<float>& out);

}  // namespace stillframe
