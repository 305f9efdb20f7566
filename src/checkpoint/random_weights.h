#pragma once

#include "checkpoint/weights.h"

namespace stillframe {

/// Holds whatever is asked of it, at a scale that keeps activations near 1. A tensor's values
/// follow from its name, and take no memory.
class RandomWeights final : public Weights {
 public:
  std::vector<std::string> names() const override { return {}; }
  bool contains(const std::string& /*name*/) const override { return true; }
  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override;
};

}  // namespace stillframe
