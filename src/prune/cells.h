#pragma once

#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The indices of all tokens, ascending.
std::vector<int> all_tokens(const TokenGrid& grid);

/// The indices of one group's tokens, ascending.
std::vector<int> group_tokens(const TokenGrid& grid, int group);

/// Divides a group into exactly `count` nearly square cells of similar area: first into horizontal
/// bands, and then each band into cells. Returns each cell's tokens, ascending, with the cells in
/// order of their first token.
std::vector<std::vector<int>> split_into_cells(const TokenGrid& grid, int group, int count);

}  // namespace stillframe
