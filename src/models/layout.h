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

/// The shape of what a vision encoder encodes on its own. Each slice gives one group of tokens.
struct SliceShape {
  Size pixels;
  int patch_size;  ///< Pixels to a side.
  int merge_size;  ///< Patches to a side of one token.
  int frames = 1;

  Size patch_grid() const { return {pixels.width / patch_size, pixels.height / patch_size}; }
  int patches() const { return patch_grid().width * patch_grid().height; }
  int token_patches() const { return merge_size * merge_size; }

  /// The patches of each token in turn: the tokens row by row, and likewise the patches of each.
  std::vector<int> patches_by_token() const;

  MediaExtent extent(int slices) const {
    return {.slice_patches = patches(),
            .patches = std::int64_t{slices} * patches(),
            .patch_pixels = frames * patch_size * patch_size,
            .token_patches = token_patches()};
  }
};

/// The pictures of each slice of an item.
using Slices = std::vector<std::vector<Image>>;

/// The tokens of consecutive slices. With M-RoPE they share one origin, and `times` has each one's
/// place after it on the time axis.
struct SliceRun {
  int first_slice;
  std::vector<int> times;
};

enum class SizeOption { kSplit, kMaxTiles, kPanAndScan, kPixels, kShortestEdge, kLongestEdge };

/// A family's recipe for one image or video, worked out before any pixel is decoded.
struct MediaLayout {
  SliceShape slice;
  int slices = 0;
  std::vector<int> frames{};  ///< Of a video: the ones to decode, in order.
  /// What takes the place of the item's placeholder in the prompt.
  std::vector<std::variant<MarkedText, SliceRun>> pieces{};
  /// Gives the pictures that the model sees of the image, or of one frame. Any thread may call it.
  std::function<std::vector<Image>(const Image&)> cut{};
  std::vector<Diagnostic> warnings{};
  std::vector<Remedy> remedies{};  ///< How a user could lower the cost.

  TokenGrid grid() const {
    const Size patches = slice.patch_grid();
    return {slices, patches.height / slice.merge_size, patches.width / slice.merge_size};
  }

  MediaExtent extent() const { return slice.extent(slices); }

  void add_markup(std::string_view text) { pieces.emplace_back(MarkedText::markup(text)); }

  void add_slices(std::vector<int> times = {0}) {
    const int first = std::exchange(slices, slices + static_cast<int>(times.size()));
    pieces.emplace_back(SliceRun{first, std::move(times)});
  }

  /// Warns of each option on the size of pictures that was given, and is not among those `used`.
  void warn_of_unused(const MediaOptions& options, std::initializer_list<SizeOption> used);
};

}  // namespace stillframe
