#pragma once

#include <vector>

#include "platform/operations.h"

namespace stillframe::reference {

/// One sequence's state in a recurrent layer. Each step takes one token, and writes `inner_width`
/// outputs.
class RecurrentState {
 public:
  explicit RecurrentState(StateShape shape)
      : shape_(shape),
        window_(shape.conv_kernel * shape.channels()),
        matrices_(shape.inner_width() * shape.state_size) {}

  void scan_step(const float* row, const ScanWeights& weights, float* out);
  void delta_step(const float* row, const float* gates, const DeltaWeights& weights, float* out);

 private:
  std::vector<double> convolve(const float* row, const Tensor& weight, const Tensor& bias);
  float& entry(int head, int n, int i) {
    return matrices_[(head * shape_.state_size + n) * shape_.head_size + i];
  }

  StateShape shape_;
  std::vector<float> window_;    // [conv_kernel, channels], the newest row last.
  std::vector<float> matrices_;  // [heads, state_size, head_size]
};

}  // namespace stillframe::reference
