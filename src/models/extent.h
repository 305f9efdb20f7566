#pragma once

#include <cstdint>

namespace stillframe {

/// How much of a vision encoder's work an image or video is: all that its cost in memory depends
/// on.
struct MediaExtent {
  std::int64_t slice_patches = 0;  ///< Of its largest slice.
  std::int64_t patches = 0;
  int patch_pixels = 0;  ///< Over all frames of a slice.
  int token_patches = 1;

  std::int64_t tokens() const { return patches / token_patches; }
};

}  // namespace stillframe
