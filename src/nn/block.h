#pragma once

#include <variant>

#include "nn/mlp.h"
#include "nn/norm.h"
#include "nn/self_attention.h"

namespace stillframe::nn {

/// A pre-norm transformer block. It knows nothing of devices, pages or requests.
struct Block {
  Norm attention_norm;
  SelfAttention attention;
  Norm mlp_norm;
  std::variant<Mlp, GatedMlp> mlp;

  Tensor operator()(Tensor x, const AttentionContext& context) const {
    x = attention(attention_norm(x), context, x);
    return std::visit([&](const auto& layers) { return layers(mlp_norm(x), x); }, mlp);
  }
};

}  // namespace stillframe::nn
