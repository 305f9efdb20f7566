#pragma once

#include <cstdint>

#include "base/numbers.h"
#include "media/media_source.h"
#include "models/extent.h"
#include "platform/operations.h"

namespace stillframe {

/// The bytes that an image or video takes at each stage, in one model on one platform.
struct MediaCosts {
  static constexpr std::int64_t kFloat = sizeof(float);

  int row_width;
  int class_tokens;               ///< That the vision encoder adds to a slice.
  std::int64_t patch_floats;      ///< Of the vision encoder's activations.
  std::int64_t store_page_bytes;  ///< Of one layer of the vision encoder's keys and values.
  std::int64_t cache_page_bytes;  ///< Of a `PatchCache`.
  int threads;                    ///< That decode a video.

  std::int64_t rows(const MediaExtent& extent) const { return extent.slice_patches + class_tokens; }

  static std::int64_t pictures(const MediaExtent& extent) {
    return kPixelBytes * extent.patches * extent.patch_pixels;
  }

  /// Its pictures, and its rows both before and after pruning.
  std::int64_t held(const MediaExtent& extent) const {
    return pictures(extent) + 2 * kFloat * extent.tokens() * row_width;
  }

  /// While it is decoded, with the steps by which one frame is resized and compared.
  std::int64_t decoding(MediaKind kind, Size source, MediaExtent extent) const {
    if (kind == MediaKind::kVideo) extent.patches = extent.slice_patches;
    return decoding_bytes(kind, source, threads) +
           (kind == MediaKind::kVideo ? 4 : 2) * pictures(extent);
  }

  /// The platform's tensors while a slice is encoded.
  std::int64_t activations(const MediaExtent& extent) const {
    return kFloat * rows(extent) * (patch_floats + kPixelBytes * extent.patch_pixels);
  }

  /// The slice's pixels as floats, on their way to the platform.
  static std::int64_t staging(const MediaExtent& extent) {
    return kFloat * extent.slice_patches * kPixelBytes * extent.patch_pixels;
  }

  /// Both of those, and its keys and values.
  std::int64_t workspace(const MediaExtent& extent) const {
    return activations(extent) + staging(extent) +
           ceil_div<std::int64_t>(rows(extent), kPageSize) * store_page_bytes;
  }

  /// The pages of a slice, and its rows of the prompt.
  std::int64_t patch_cache(const MediaExtent& extent) const {
    return ceil_div<std::int64_t>(rows(extent), kPageSize) * cache_page_bytes +
           kFloat * (extent.slice_patches / extent.token_patches) * row_width;
  }
};

}  // namespace stillframe
