#pragma once

#include <array>
#include <span>
#include <vector>

#include "checkpoint/config.h"
#include "media/image.h"

namespace stillframe {

/// Turns a byte of each channel into the number that a tower expects: byte * gain + offset.
struct PixelScale {
  std::array<float, 3> gain;
  std::array<float, 3> offset;

  /// From an image processor's settings.
  static PixelScale read(const Config& settings);

  bool operator==(const PixelScale&) const = default;
};

/// Appends the given patches, each as [3, patch_size, patch_size]: the order of a convolution's
/// weights, which makes patch embedding a plain product. Patches are counted row by row.
void append_patches(const Image& image, std::span<const int> patches, int patch_size,
                    const PixelScale& scale, std::vector<float>& out);

/// The patches of a grid in blocks of `block` by `block`: the blocks row by row, and likewise the
/// patches of each.
std::vector<int> patches_by_block(Size grid, int block);

}  // namespace stillframe
