#pragma once

#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// Every token, ascending.
std::vector<int> all_tokens(const TokenGrid& grid);

/// The tokens of one group, ascending.
std::vector<int> group_tokens(const TokenGrid& grid, int group);

/// Cuts a group into exactly `count` rectangles of similar area, near to square: into bands of
/// rows, and each band into cells. A cell is its tokens, ascending, and cells are in order of their
/// first.
std::vector<std::vector<int>> split_into_cells(const TokenGrid& grid, int group, int count);

}  // namespace stillframe
