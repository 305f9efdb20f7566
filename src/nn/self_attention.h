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
};

/// The checkpoint's q_proj, k_proj and v_proj, as one product.
Linear load_qkv(const Loader& loader, int inputs, Heads heads, bool bias, Precision precision);

/// What one layer's attention needs to know about the rows that it is given.
struct AttentionContext {
  const Batch& batch;
  KvStore& store;
  Tensor rotations{};  ///< Empty in a model without RoPE.
};

/// Writes its rows' keys and values to a store, and attends over that store.
class SelfAttention {
 public:
  struct Layers {
    Linear qkv_proj;
    Linear out_proj;
    std::optional<Norm> q_norm{};  ///< Of each head.
    std::optional<Norm> k_norm{};
    std::optional<float> scale{};  ///< Of the scores, if it is not 1 / sqrt(a head's size).
  };

  SelfAttention(Platform& platform, Heads heads, Layers layers)
      : platform_(&platform), heads_(heads), layers_(std::move(layers)) {}

  /// residual + attention(x)
  Tensor operator()(const Tensor& x, const AttentionContext& context, const Tensor& residual) const;

 private:
  Platform* platform_;
  Heads heads_;
  Layers layers_;
};

}  // namespace stillframe::nn
