#include "base/grid.h"

#include <algorithm>

#include "base/numbers.h"

namespace stillframe {
namespace {

constexpr int kGroupSize = Grid::kBlockSize;
using Group = std::span<const float, kGroupSize>;

void round_to(GridScale scale, Group weights, std::uint8_t* levels) {
  const float per_step = scale.step > 0 ? 1 / scale.step : 0;
  for (int i = 0; i < kGroupSize; ++i) {
    const float level = (weights[i] - scale.offset) * per_step + 0.5F;
    levels[i] = static_cast<std::uint8_t>(std::clamp<float>(level, 0, Grid::kHighestLevel));
  }
}

/// The line through the (level, weight) pairs, by least squares.
GridScale fit(Group weights, const std::uint8_t* levels) {
#pragma clang fp reassociate(on)  // So that the sums are vectorised.
  float sum_x = 0;
  float sum_y = 0;
  float sum_xx = 0;
  float sum_xy = 0;
  for (int i = 0; i < kGroupSize; ++i) {
    const float x = levels[i];
    sum_x += x;
    sum_y += weights[i];
    sum_xx += x * x;
    sum_xy += x * weights[i];
  }
  const float spread = kGroupSize * sum_xx - sum_x * sum_x;
  const float step = spread > 0 ? (kGroupSize * sum_xy - sum_x * sum_y) / spread : 0;
  return {step, (sum_y - step * sum_x) / kGroupSize};
}

/// Starts from the group's range, and then takes turns to refit the scale and to round again.
GridScale round_group(Group weights, std::uint8_t* levels) {
  float least = weights[0];
  float most = weights[0];
  for (const float weight : weights) {
    least = std::min(least, weight);
    most = std::max(most, weight);
  }
  GridScale scale{(most - least) / Grid::kHighestLevel, least};
  for (int turn = 0; turn < 2; ++turn) {
    round_to(scale, weights, levels);
    scale = fit(weights, levels);
  }
  return scale;
}

}  // namespace

MatrixSource dequantized(int rows, int columns, Grid grid, int bits) {
  MatrixSource source{
      rows, columns, [=](int first_row, std::span<float> out) {
        std::vector<std::uint8_t> levels(out.size());
        std::vector<GridScale> scales(out.size() / columns * ceil_div(columns, grid.group_size));
        grid.read(first_row, levels, scales);
        const GridScale* scale = scales.data();
        for (std::size_t row = 0; row < out.size(); row += columns) {
          for (int first = 0; first < columns; first += grid.group_size) {
            const auto [step, offset] = *scale++;
            for (int i = first; i < std::min(first + grid.group_size, columns); ++i) {
              out[row + (grid.order.empty() ? i : grid.order[i])] = step * levels[row + i] + offset;
            }
          }
        }
      }};
  if (bits <= 4 && grid.group_size % Grid::kBlockSize == 0 && columns % Grid::kBlockSize == 0) {
    source.grid = std::move(grid);
  }
  return source;
}

MatrixSource rounded_to_4_bits(MatrixSource source) {
  if (source.grid || source.columns % kGroupSize != 0) return source;
  auto read = [read = std::move(source.read)](int first_row, std::span<std::uint8_t> levels,
                                              std::span<GridScale> scales) {
    std::vector<float> weights(levels.size());
    read(first_row, weights);
    for (std::size_t group = 0; group < scales.size(); ++group) {
      const std::size_t first = group * kGroupSize;
      scales[group] = round_group(Group(&weights[first], kGroupSize), &levels[first]);
    }
  };
  return dequantized(source.rows, source.columns, {kGroupSize, std::move(read)}, 4);
}

}  // namespace stillframe
