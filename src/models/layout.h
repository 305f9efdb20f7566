#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "media/image.h"
#include "text/marked_text.h"

namespace stillframe {

/// The cost of one image, tile or frame that the tower encodes on its own.
struct SliceShape {
  int patches;
  int tokens;
};

/// A family's recipe for one image or video, worked out before any pixel is decoded.
struct MediaLayout {
  /// Stands for the tokens of slices[index].
  struct SliceTokens {
    int index;
  };

  std::vector<int> frames;  ///< Of a video: the ones to decode, ascending.
  std::vector<SliceShape> slices;
  /// What takes the place of the item's placeholder in the prompt.
  std::vector<std::variant<MarkedText, SliceTokens>> pieces;
  /// Gives the slices of the image, or of one frame, at the model's input size.
  std::function<std::vector<Image>(const Image&)> cut;
  std::vector<std::string> warnings;
  std::string remedy;  ///< How a user lowers the cost, if there is a way: "lower --num-frames".

  void add_markup(std::string_view text) { pieces.emplace_back(MarkedText::markup(text)); }

  void add_slice(SliceShape shape) {
    pieces.emplace_back(SliceTokens{static_cast<int>(slices.size())});
    slices.push_back(shape);
  }
};

}  // namespace stillframe
