#pragma once

#include <cstdint>

namespace stillframe {

/// The size of an image or video as the vision encoder sees it. Memory estimates need no more.
struct MediaExtent {
  std::int64_t slice_patches = 0;  ///< Patches in the largest slice.
  std::int64_t patches = 0;        ///< Patches in all slices.
  int patch_pixels = 0;            ///< Pixels in one patch, over all frames of a slice.
  int token_patches = 1;           ///< Patches that merge into one token.

  std::int64_t tokens() const { return patches / token_patches; }
};

}  // namespace stillframe
