#pragma once

#include "checkpoint/weights.h"

namespace stillframe {

/// Dummy weights, like vLLM's `--load-format dummy`. Any tensor exists in any shape, with random
/// values scaled to keep activations near 1. The values are generated on demand from its name.
class RandomWeights final : public Weights {
 public:
  /// The size of the groups of a matrix that is to be in 4 bits, or nothing.
  using GroupSizes =
      std::function<std::optional<int>(const std::string& name, const std::vector<int>& shape)>;

  explicit RandomWeights(GroupSizes group_sizes = {}) : group_sizes_(std::move(group_sizes)) {}

  std::vector<std::string> names() const override { return {}; }
  bool contains(const std::string& /*name*/) const override { return true; }
  MatrixSource get(const std::string& name, const std::vector<int>& shape) const override;

 private:
  GroupSizes group_sizes_;
};

}  // namespace stillframe
