#include "checkpoint/random_weights.h"

#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>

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

}  // namespace

MatrixSource RandomWeights::get(const std::string& name, const std::vector<int>& shape) const {
  const bool is_vector = shape.size() == 1;
  const int columns =
      std::reduce(shape.begin() + (is_vector ? 0 : 1), shape.end(), 1, std::multiplies());
  const float mean = is_vector && name.ends_with("weight") ? 1 : 0;  // A norm's weight.
  const float spread = std::sqrt(3 / static_cast<float>(columns));
  const auto seed = static_cast<std::uint32_t>(std::hash<std::string>()(name));
  return {is_vector ? 1 : shape[0], columns, [=](int first_row, std::span<float> out) {
            std::uint32_t counter = seed + static_cast<std::uint32_t>(first_row) * columns;
            for (float& value : out) value = mean + spread * noise(counter++);
          }};
}

}  // namespace stillframe
