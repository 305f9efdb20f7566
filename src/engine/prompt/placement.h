#pragma once

#include <span>
#include <variant>
#include <vector>

#include "base/token_range.h"
#include "models/family.h"

namespace stillframe {

/// Consecutive slices of one image or video, with no text between them.
struct MediaSegment {
  int item;
  TokenGrid grid;  ///< Of the whole item.
  SliceRun run;
};

using Segment = std::variant<std::vector<TokenId>, MediaSegment>;

/// A token of an image or video.
struct MediaToken {
  int item;
  int rank;   ///< Among the tokens that the item kept.
  int index;  ///< In the item's grid, before pruning.
};

struct PlacedToken {
  std::variant<TokenId, MediaToken> content;
  nn::Position position;
};

struct Placement {
  std::vector<PlacedToken> tokens;
  int next_position = 0;                  ///< Of the first token of the answer.
  std::vector<TokenRange> media_spans{};  ///< Of each segment that kept any token, in order.

  /// Appends a token at the next position, on all three axes of M-RoPE.
  void add_next(std::variant<TokenId, MediaToken> content) {
    tokens.push_back({content, {next_position, next_position, next_position}});
    ++next_position;
  }
};

/// Lists a prompt's tokens with their RoPE positions. `kept` holds the ascending indices of the
/// tokens that each item kept. With M-RoPE, positions come from the layout alone, so pruning one
/// item moves no other token.
Placement place_tokens(std::span<const Segment> segments, std::span<const std::vector<int>> kept,
                       PositionScheme scheme);

}  // namespace stillframe
