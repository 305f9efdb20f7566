#pragma once

#include "checkpoint/weights.h"

namespace stillframe {

/// Dummy weights, like vLLM's `--load-format dummy`. Any tensor exists in any shape, with random
/// values scaled to keep activations near 1. The values are generated on demand from its name.
class RandomWeights final : public Weights {
 public:
  std::vector<std::string> names() const override { return {}; }
  bool contains(const std::string& /*name*/) const override { return true; }
  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override;
};

}  // namespace stillframe
