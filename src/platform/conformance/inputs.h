#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "base/indices.h"
#include "platform/platform.h"

namespace stillframe::conformance {

/// Makes the same inputs on whichever platform it is given.
class Inputs {
 public:
  Inputs(Platform& platform, DType dtype, bool aligned)
      : platform_(platform), dtype_(dtype), aligned_(aligned) {}

  /// Values that the platform can hold exactly, so that any error is the operation's own.
  std::vector<float> values(int count, float deviation = 1, float mean = 0) {
    return draw(count, deviation, mean, dtype_ == DType::kBfloat16);
  }

  /// Values that every platform can hold exactly, even in a table of embeddings.
  std::vector<float> bfloat16_values(int count) { return draw(count, 1, 0, true); }

  Tensor tensor(int rows, int columns, float deviation = 1, float mean = 0) {
    return view_of(values(rows * columns, deviation, mean), columns);
  }

  /// Uploads the values as a view into a wider tensor of NaNs, so that every case also checks
  /// strides and offsets.
  Tensor view_of(std::span<const float> values, int columns) {
    const int offset = aligned_ ? 64 : 3;
    const int wider = columns + (aligned_ ? 64 : 5);
    const std::size_t rows = values.size() / columns;
    std::vector<float> all(rows * wider, NAN);
    for (std::size_t row = 0; row < rows; ++row) {
      std::ranges::copy(values.subspan(row * columns, columns), &all[row * wider + offset]);
    }
    return platform_.upload(all, wider).slice(offset, columns);
  }

  /// Weights that keep a product's values near 1.
  MatrixSource weights(int outputs, int inputs) {
    return matrix_of(values(outputs * inputs, 1 / std::sqrt(static_cast<float>(inputs))), inputs);
  }

  std::vector<int> permutation(int count) {
    std::vector<int> order = indices_below(count);
    std::ranges::shuffle(order, random_);
    return order;
  }

 private:
  /// By Box and Muller's method. std::normal_distribution gives other values with each library, and
  /// may work in long double, which on Arm is software and would take most of the suite's time.
  float normal() {
    const auto uniform = [&] {
      return static_cast<float>(random_()) / static_cast<float>(std::minstd_rand::modulus);
    };
    const float radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

  std::vector<float> draw(int count, float deviation, float mean, bool as_bfloat16) {
    const std::uint32_t kept_bits = as_bfloat16 ? 0xFFFF0000 : 0xFFFFFFFF;
    std::vector<float> drawn(count);
    for (float& value : drawn) {
      value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(mean + deviation * normal()) &
                                   kept_bits);
    }
    return drawn;
  }

  Platform& platform_;
  DType dtype_;
  bool aligned_;  // A device may use other kernels for views that are aligned to its vectors.
  std::minstd_rand random_;
};

}  // namespace stillframe::conformance
