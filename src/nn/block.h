#pragma once

#include <variant>

#include "nn/mlp.h"
#include "nn/norm.h"
#include "nn/resumable.h"
#include "nn/self_attention.h"

namespace stillframe::nn {

/// A pre-norm transformer block. It knows nothing of devices or requests.
struct Block {
  Norm attention_norm;
  SelfAttention attention;
  Norm mlp_norm;
  std::variant<Mlp, GatedMlp> mlp;

  /// x: [tokens, width], all sequences of the batch packed together.
  Tensor operator()(Tensor x, const AttentionContext& context) const {
    x = attention(attention_norm(x), context, x);
    return feed_forward(x);
  }

  /// The same result from a pass that can pause, for a vision encoder. Its attention is
  /// bidirectional, so all keys and values are written before any query attends.
  Resumable resumable(Tensor x, AttentionContext context) const;

  /// x + mlp(norm(x))
  Tensor feed_forward(const Tensor& x) const {
    return std::visit([&](const auto& layers) { return layers(mlp_norm(x), x); }, mlp);
  }
};

}  // namespace stillframe::nn
