#pragma once

#include <cstdint>

#include "nn/self_attention.h"

namespace stillframe {

/// What a stack of transformer blocks takes, for estimates of time and memory.
struct StackCosts {
  double product_ops;    ///< For each token or patch. A multiply-add is two operations.
  double attention_ops;  ///< For each query and each key that it sees.
  std::int64_t floats;   ///< The activations that are held at once, for each token or patch.
};

struct StackShape {
  int layers;
  int full_attention_layers;  ///< Attention within small windows costs next to nothing.
  int width;
  nn::Heads heads;
  int mlp_width;
  bool gated;

  StackCosts costs() const {
    const int widenings = gated ? 2 : 1;
    const int attention_floats = heads.qkv_width() + heads.query_width();
    return {.product_ops = 2.0 * layers * width * (attention_floats + (widenings + 1) * mlp_width),
            .attention_ops = 4.0 * full_attention_layers * heads.query_width(),
            // A block's input, its norm and its output, then attention, then the MLP.
            .floats = 3 * width + attention_floats + widenings * mlp_width};
  }
};

struct ModelCosts {
  StackCosts encoder;
  StackCosts decoder;
};

}  // namespace stillframe
