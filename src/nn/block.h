#pragma once

#include <variant>

#include "nn/experts.h"
#include "nn/mlp.h"
#include "nn/norm.h"
#include "nn/resumable.h"
#include "nn/self_attention.h"

namespace stillframe::nn {

using AnyMlp = std::variant<Mlp, GatedMlp, SparseMlp>;

/// residual + mlp(x)
inline Tensor apply_mlp(const AnyMlp& mlp, const Tensor& x, const Tensor& residual) {
  return std::visit([&](const auto& layers) { return layers(x, residual); }, mlp);
}

/// A block of a vision encoder, as two passes over its rows. Its attention is bidirectional, so all
/// keys and values are written before any query attends.
struct BlockPasses {
  /// Returns the rows' queries.
  std::function<Tensor(const Tensor& x, const AttentionContext&)> write_kv;
  double write_ops;  ///< For each row.
  /// Returns the block's output.
  std::function<Tensor(const Tensor& queries, const AttentionContext&, const Tensor& x)> attend;
  double attend_ops;
};

/// Runs both, with pauses between blocks of rows.
Resumable in_two_passes(Platform& platform, Tensor x, AttentionContext context, BlockPasses passes);

/// A pre-norm transformer block. It knows nothing of devices or requests.
struct Block {
  Norm attention_norm;
  SelfAttention attention;
  Norm mlp_norm;
  AnyMlp mlp;

  /// x: [tokens, width], all sequences of the batch packed together.
  Tensor operator()(Tensor x, const AttentionContext& context) const {
    x = attention(attention_norm(x), context, x);
    return feed_forward(x);
  }

  /// The same for these rows of the result alone, as a decoder's last layer needs. It writes the
  /// keys and values of all.
  Tensor chosen_rows(const Tensor& x, const AttentionContext& context,
                     std::span<const int> rows) const;

  /// The same result from a pass that can pause, for a vision encoder.
  Resumable resumable(Tensor x, const AttentionContext& context) const;

  /// x + mlp(norm(x))
  Tensor feed_forward(const Tensor& x) const { return apply_mlp(mlp, mlp_norm(x), x); }
};

}  // namespace stillframe::nn
