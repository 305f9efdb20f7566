#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "checkpoint/weights.h"

namespace stillframe {

/// Holds whatever is asked of it. A tensor's values follow from its name.
class RandomWeights final : public Weights {
 public:
  std::vector<std::string> names() const override { return {}; }
  bool contains(const std::string&) const override { return true; }

  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override {
    const int count = std::reduce(shape.begin(), shape.end(), 1, std::multiplies());
    const int columns = shape.size() == 1 ? count : count / shape[0];
    const bool is_gain = shape.size() == 1 && name.ends_with("weight");
    std::seed_seq seed(name.begin(), name.end());
    std::mt19937 random(seed);
    std::normal_distribution<float> normal(is_gain ? 1 : 0,
                                           1 / std::sqrt(static_cast<float>(columns)));
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return normal(random); });
    return matrix_of(std::move(values), columns);
  }
};

}  // namespace stillframe
