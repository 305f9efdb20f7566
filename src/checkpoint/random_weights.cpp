#include "checkpoint/random_weights.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>

#include "base/grid.h"

namespace stillframe {
namespace {

/// Uniform in [-1, 1). The generator is counter-based, so any row can be made without the others.
float noise(std::uint32_t counter) {
  constexpr std::uint32_t kGoldenRatio = 0x9E3779B1;
  counter *= kGoldenRatio;
  counter = (counter ^ counter >> 15) * kGoldenRatio;
  counter = (counter ^ counter >> 13) * kGoldenRatio;
  return static_cast<float>(static_cast<std::int32_t>(counter)) * 0x1p-31F;
}

Grid random_grid(std::uint32_t seed, int columns, int group_size, float spread) {
  return {group_size,
          [=](int first_row, std::span<std::uint8_t> levels, std::span<GridScale> scales) {
            std::uint32_t counter = seed + static_cast<std::uint32_t>(first_row) * columns;
            for (std::uint8_t& level : levels)
              level = static_cast<std::uint8_t>(8 + 7.99F * noise(counter++));
            std::ranges::fill(scales, GridScale{2 * spread / Grid::kHighestLevel, -spread});
          }};
}

}  // namespace

MatrixSource RandomWeights::get(const std::string& name, const std::vector<int>& shape) const {
  // Only the bounds of a clamp have no axes.
  if (shape.empty()) return matrix_of({name.ends_with("min") ? -INFINITY : INFINITY}, 1);
  const bool is_vector = shape.size() == 1;
  const int columns =
      std::reduce(shape.begin() + (is_vector ? 0 : 1), shape.end(), 1, std::multiplies());
  const float mean = is_vector && name.ends_with("weight") ? 1 : 0;  // A norm's weight.
  const float spread = std::sqrt(3 / static_cast<float>(columns));
  const auto seed = static_cast<std::uint32_t>(std::hash<std::string>()(name));
  if (const auto size =
          shape.size() == 2 && group_sizes_ ? group_sizes_(name, shape) : std::nullopt) {
    return dequantized(shape[0], columns, random_grid(seed, columns, *size, spread), 4);
  }
  return {is_vector ? 1 : shape[0], columns, [=](int first_row, std::span<float> out) {
            std::uint32_t counter = seed + static_cast<std::uint32_t>(first_row) * columns;
            for (float& value : out) value = mean + spread * noise(counter++);
          }};
}

}  // namespace stillframe
