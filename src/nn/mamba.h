#pragma once

#include "nn/linear.h"
#include "nn/norm.h"

namespace stillframe::nn {

struct MambaShape {
  int width;
  StateShape state;
  bool convolution_bias;
  float norm_epsilon;
};

/// The mixer of a Mamba-2 layer.
class Mamba {
 public:
  Mamba(const Loader& loader, const MambaShape& shape);

  /// residual + mixer(x)
  Tensor operator()(const Tensor& x, StateStore& store, std::span<const ScanSequence> sequences,
                    const Tensor& residual) const;

 private:
  Platform* platform_;
  // The checkpoint's in_proj is split in two, so that silu(gate) * y can be fused into the gate's
  // own matrix product.
  Linear scan_proj_;
  Linear gate_proj_;
  ScanWeights weights_;
  Norm group_norm_;  // Its weight is all ones: the checkpoint's is folded into out_proj.
  Linear out_proj_;
};

}  // namespace stillframe::nn
