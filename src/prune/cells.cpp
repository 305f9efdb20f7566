#include "prune/cells.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/numbers.h"
#include "prune/shares.h"

namespace stillframe {
namespace {

std::vector<int> consecutive(int first, int count) {
  std::vector<int> tokens(count);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

std::vector<int> rectangle(const TokenGrid& grid, int first, int rows, int columns) {
  std::vector<int> tokens;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      tokens.push_back(first + row * grid.columns + column);
    }
  }
  return tokens;
}

/// The number of bands that makes the cells most nearly square, given that each band needs at least
/// one row, and holds 1 to `grid.columns` cells.
int band_count(const TokenGrid& grid, int cells) {
  const double for_squares = std::sqrt(static_cast<double>(cells) * grid.rows / grid.columns);
  return std::clamp(static_cast<int>(std::lrint(for_squares)), ceil_div(cells, grid.columns),
                    std::min(grid.rows, cells));
}

}  // namespace

std::vector<int> all_tokens(const TokenGrid& grid) { return consecutive(0, grid.size()); }

std::vector<int> group_tokens(const TokenGrid& grid, int group) {
  return consecutive(group * grid.group_size(), grid.group_size());
}

std::vector<std::vector<int>> split_into_cells(const TokenGrid& grid, int group, int count) {
  expect(count >= 1 && count <= grid.group_size(), "a token for each cell");
  const int bands = band_count(grid, count);
  std::vector<double> heights(bands);
  for (int band = 0; band < bands; ++band) heights[band] = even_share(grid.rows, bands, band);
  const std::vector<int> cells_in_band = apportion(count, heights, grid.columns);

  std::vector<std::vector<int>> cells;
  for (int band = 0; band < bands; ++band) {
    const int top = group * grid.rows + even_boundary(grid.rows, bands, band);
    const int rows = even_share(grid.rows, bands, band);
    for (int cell = 0; cell < cells_in_band[band]; ++cell) {
      const int left = even_boundary(grid.columns, cells_in_band[band], cell);
      const int columns = even_share(grid.columns, cells_in_band[band], cell);
      cells.push_back(rectangle(grid, top * grid.columns + left, rows, columns));
    }
  }
  return cells;
}

}  // namespace stillframe
