#pragma once

#include <span>
#include <variant>
#include <vector>

#include "base/token_range.h"
#include "models/family.h"

namespace stillframe {

/// Some slices of one image or video, in a prompt.
struct MediaSegment {
  int item;
  TokenGrid grid;  ///< Of the whole item.
  SliceRun run;
};

using Segment = std::variant<std::vector<TokenId>, MediaSegment>;

/// A token that an item kept.
struct MediaToken {
  int item;
  int rank;  ///< Among those that it kept.
};

struct PlacedRow {
  std::variant<TokenId, MediaToken> content;
  nn::Position position;
};

struct Placement {
  std::vector<PlacedRow> rows;
  int next_position = 0;                  ///< Of the first token of the answer.
  std::vector<TokenRange> media_spans{};  ///< Of each segment that kept any token, in order.

  /// Adds a row that is placed as text is.
  void add_next(std::variant<TokenId, MediaToken> content) {
    rows.push_back({content, {next_position, next_position, next_position}});
    ++next_position;
  }
};

/// Lists the rows of a prompt. `kept` holds the ascending token indices that each item kept. On a
/// grid, positions come from the layout alone, so pruning one item cannot move anything.
Placement place_rows(std::span<const Segment> segments, std::span<const std::vector<int>> kept,
                     PositionScheme scheme);

}  // namespace stillframe
