#pragma once

#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "media/image.h"
#include "models/extent.h"
#include "stillframe/error.h"
#include "stillframe/media.h"
#include "stillframe/pruner.h"
#include "text/marked_text.h"

namespace stillframe {

/// The shape of a slice: an image, tile, frame or pair of frames that the vision encoder encodes
/// without attending to any other. Each slice gives one group of tokens.
struct SliceShape {
  Size pixels;
  int patch_size;  ///< The side of a patch, in pixels.
  int merge_size;  ///< The side of a token, in patches: the spatial merge or pixel shuffle factor.
  int frames = 1;  ///< Frames in one slice: Qwen's temporal_patch_size.

  Size patch_grid() const { return {pixels.width / patch_size, pixels.height / patch_size}; }
  int patches() const { return patch_grid().width * patch_grid().height; }
  int token_patches() const { return merge_size * merge_size; }

  /// The patch indices, reordered so that the patches of each token are adjacent. Tokens are in
  /// row-major order, and so are the patches within a token.
  std::vector<int> patches_by_token() const;

  MediaExtent extent(int slices) const {
    return {.slice_patches = patches(),
            .patches = std::int64_t{slices} * patches(),
            .patch_pixels = frames * patch_size * patch_size,
            .token_patches = token_patches()};
  }
};

/// Consecutive slices with no text between their tokens. With M-RoPE they share one starting
/// position, and `times` holds each slice's offset from it on the temporal axis.
struct SliceRun {
  int first_slice;
  std::vector<int> times;
};

enum class SizeOption {
  kSplit,
  kMaxTiles,
  kPanAndScan,
  kPixels,
  kShortestEdge,
  kLongestEdge,
  kSoftTokens
};

/// For `MediaLayout::preprocess`. A list in braces would copy the picture.
inline std::vector<Image> only(Image picture) {
  std::vector<Image> pictures;
  pictures.push_back(std::move(picture));
  return pictures;
}

/// How one image or video is preprocessed and placed in the prompt: which frames, at what size, and
/// with what text around them. It is worked out before any pixel is decoded.
struct MediaLayout {
  SliceShape slice;
  int slices = 0;
  std::vector<int> frames{};  ///< For a video, the frames to decode, in order.
  /// The text and visual tokens that replace the item's placeholder in the prompt.
  std::vector<std::variant<MarkedText, SliceRun>> pieces{};
  /// Resizes and crops the image, or one frame, into what the vision encoder takes. Thread-safe.
  std::function<std::vector<Image>(const Image&)> preprocess{};
  std::vector<Diagnostic> warnings{};
  std::vector<Remedy> remedies{};  ///< How a user could lower the cost.

  TokenGrid grid() const {
    const Size patches = slice.patch_grid();
    return {slices, patches.height / slice.merge_size, patches.width / slice.merge_size};
  }

  MediaExtent extent() const { return slice.extent(slices); }

  void add_markup(std::string_view text) { pieces.emplace_back(MarkedText::markup(text)); }

  /// Appends a run of slices, one for each entry of `times`.
  void add_slices(std::vector<int> times = {0}) {
    const int first = std::exchange(slices, slices + static_cast<int>(times.size()));
    pieces.emplace_back(SliceRun{first, std::move(times)});
  }

  /// Warns of each option on the size of pictures that was given, and is not among those `used`.
  void warn_of_unused(const MediaOptions& options, std::initializer_list<SizeOption> used);
};

}  // namespace stillframe
