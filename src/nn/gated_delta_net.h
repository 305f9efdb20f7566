#pragma once

#include "nn/linear.h"
#include "nn/norm.h"

namespace stillframe::nn {

/// Qwen3.5's linear attention: Gated DeltaNet.
class GatedDeltaNet {
 public:
  GatedDeltaNet(const Loader& loader, int width, const StateShape& state, float norm_epsilon);

  /// residual + attention(x)
  Tensor operator()(const Tensor& x, StateStore& store, std::span<const ScanSequence> sequences,
                    const Tensor& residual) const;

 private:
  Platform* platform_;
  Linear qkv_proj_;
  Linear ab_proj_;  // Never quantized: it is small, and an error in a decay would build up.
  DeltaWeights weights_;
  Norm norm_;
  Linear z_proj_;
  Linear out_proj_;
};

}  // namespace stillframe::nn
