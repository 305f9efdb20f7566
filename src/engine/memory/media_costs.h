#pragma once

#include <algorithm>
#include <cstdint>

#include "base/numbers.h"
#include "media/media_source.h"
#include "models/extent.h"
#include "platform/operations.h"

namespace stillframe {

/// The most slices that wait between decoding and the vision encoder.
inline constexpr int kQueuedSlices = 16;
/// How many of the decoder's steps the encoding of a streamed video may run ahead of its prefill.
inline constexpr int kStepsPerWindow = 2;

/// The bytes that an image or video takes at each stage, for one model on one platform.
struct MediaCosts {
  static constexpr std::int64_t kFloat = sizeof(float);

  int embedding_width;
  int class_tokens;               ///< That the vision encoder adds to each slice.
  std::int64_t patch_floats;      ///< The vision encoder's activations for one patch.
  std::int64_t store_page_bytes;  ///< One page of one layer of its keys and values.
  std::int64_t cache_page_bytes;  ///< One page of a `PatchCache`, over all layers.
  int threads;                    ///< That decode a video.
  std::int64_t window;            ///< The tokens of `kStepsPerWindow` steps.

  std::int64_t embeddings(std::int64_t tokens) const { return kFloat * tokens * embedding_width; }

  /// A streamed video's window, and the slices that straddle its two ends.
  std::int64_t streamed_embeddings(const MediaExtent& extent) const {
    return embeddings(window + 2 * extent.slice_patches / extent.token_patches);
  }

  /// The resized pictures that are held at once: all tiles of an image, or a video's queue and the
  /// slice that waits to join it.
  static std::int64_t pictures(MediaKind kind, const MediaExtent& extent) {
    const std::int64_t queued = (kQueuedSlices + 1) * extent.slice_patches;
    return pixels(extent,
                  kind == MediaKind::kImage ? extent.patches : std::min(extent.patches, queued));
  }

  /// The codec's own buffers, and the copies by which one frame is resized and compared.
  std::int64_t decoding(MediaKind kind, Size source, const MediaExtent& extent) const {
    const std::int64_t slice = pixels(extent, extent.slice_patches);
    const std::int64_t undoing_shake = 2 * slice;
    return decoding_bytes(kind, source, threads) + undoing_shake +
           (kind == MediaKind::kImage ? 2 * pixels(extent, extent.patches) : 4 * slice);
  }

  /// The platform's tensors while a slice is encoded.
  std::int64_t activations(const MediaExtent& extent) const {
    return kFloat * encoder_rows(extent) * (patch_floats + kPixelBytes * extent.patch_pixels);
  }

  /// The slice's pixels as floats, on their way to the platform.
  static std::int64_t staging(const MediaExtent& extent) {
    return kFloat * pixels(extent, extent.slice_patches);
  }

  /// The activations, the staging, and one layer's keys and values.
  std::int64_t workspace(const MediaExtent& extent) const {
    return activations(extent) + staging(extent) + pages(extent) * store_page_bytes;
  }

  /// A `PatchCache`: one slice's keys, values and outputs, and its embeddings.
  std::int64_t patch_cache(const MediaExtent& extent) const {
    return pages(extent) * cache_page_bytes +
           embeddings(extent.slice_patches / extent.token_patches);
  }

 private:
  static std::int64_t pixels(const MediaExtent& extent, std::int64_t patches) {
    return kPixelBytes * patches * extent.patch_pixels;
  }
  std::int64_t encoder_rows(const MediaExtent& extent) const {
    return extent.slice_patches + class_tokens;
  }
  std::int64_t pages(const MediaExtent& extent) const {
    return ceil_div<std::int64_t>(encoder_rows(extent), kPageSize);
  }
};

}  // namespace stillframe
