#pragma once

#include <optional>

#include "nn/batch.h"
#include "nn/linear.h"
#include "nn/norm.h"

namespace stillframe::nn {

struct Heads {
  int query_heads;
  int kv_heads;
  int size;

  int query_width() const { return query_heads * size; }
  int key_width() const { return kv_heads * size; }
  int qkv_width() const { return query_width() + 2 * key_width(); }
  bool operator==(const Heads&) const = default;
};

/// The checkpoint's q_proj, k_proj and v_proj, as one product.
Linear load_qkv(const Loader& loader, int inputs, Heads heads, bool bias, Precision precision);

/// What one layer's attention needs to know about the tokens of a batch.
struct AttentionContext {
  const Batch& batch;
  KvStore& store;
  Tensor rotations{};  ///< RoPE's cosines and sines. Empty in a model without RoPE.
};

/// Multi-head or grouped-query attention over a paged KV cache, to which it first adds the keys and
/// values of its own tokens.
class SelfAttention {
 public:
  struct Layers {
    Linear qkv_proj;
    Linear out_proj;
    std::optional<Norm> q_norm{};  ///< QK-norm, applied to each head.
    std::optional<Norm> k_norm{};
    std::optional<float> scale{};       ///< Of the scores. By default, 1 / sqrt(head size).
    std::optional<Linear> gate_proj{};  ///< Its sigmoid multiplies the heads' outputs.
  };

  SelfAttention(Platform& platform, Heads heads, Layers layers)
      : platform_(&platform), heads_(heads), layers_(std::move(layers)) {}

  /// residual + attention(x)
  Tensor operator()(const Tensor& x, const AttentionContext& context, const Tensor& residual) const;

  /// For attention with no gate: the first half of that, which writes the tokens' keys and values
  /// and returns their queries.
  Tensor write_kv(const Tensor& x, const AttentionContext& context) const;
  /// The second half: paged attention and the output projection.
  Tensor attend(const Tensor& queries, const AttentionContext& context,
                const Tensor& residual) const;

  // The operations that each half takes for one token.
  double qkv_ops() const { return layers_.qkv_proj.ops_per_row(); }
  double attend_ops(double keys) const {
    return 4 * keys * heads_.query_width() + layers_.out_proj.ops_per_row();
  }

  Platform& platform() const { return *platform_; }

 private:
  Tensor mix_values(const Tensor& queries, const AttentionContext& context) const;

  Platform* platform_;
  Heads heads_;
  Layers layers_;
};

}  // namespace stillframe::nn
