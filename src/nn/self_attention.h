#pragma once

#include <string_view>

#include "nn/batch.h"
#include "nn/linear.h"

namespace stillframe::nn {

struct AttentionShape {
  int width;
  int heads;
  int kv_heads;
  int head_size;
  bool bias;
  Precision precision;
  std::string_view output_name;  ///< Of the last projection, in the checkpoint.
};

/// What one layer's attention needs to know about the rows that it is given.
struct AttentionContext {
  const Batch& batch;
  KvStore& store;
  Tensor rotations{};  ///< Empty in a model without RoPE.
};

/// Writes its rows' keys and values to a store, and attends over that store.
class SelfAttention {
 public:
  SelfAttention(const Loader& loader, const AttentionShape& shape);

  /// residual + attention(x)
  Tensor operator()(const Tensor& x, const AttentionContext& context, const Tensor& residual) const;

 private:
  Platform* platform_;
  int query_width_;
  int key_width_;
  float scale_;
  Linear qkv_proj_;
  Linear out_proj_;
};

}  // namespace stillframe::nn
