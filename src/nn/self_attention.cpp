#include "nn/self_attention.h"

#include <cmath>

namespace stillframe::nn {

Linear load_qkv(const Loader& loader, int inputs, Heads heads, bool bias, Precision precision) {
  return {loader,
          {{"q_proj", heads.query_width()},
           {"k_proj", heads.key_width()},
           {"v_proj", heads.key_width()}},
          {inputs, heads.qkv_width(), bias, precision}};
}

Tensor SelfAttention::operator()(const Tensor& x, const AttentionContext& context,
                                 const Tensor& residual) const {
  Tensor heads = mix_values(write_kv(x, context), context);
  if (layers_.gate_proj)
    heads = (*layers_.gate_proj)(x, {.activation = Activation::kSigmoid, .gate = heads});
  return layers_.out_proj(heads, {.residual = residual});
}

Tensor SelfAttention::write_kv(const Tensor& x, const AttentionContext& context) const {
  const Tensor qkv = layers_.qkv_proj(x);
  Tensor queries = qkv.slice(0, heads_.query_width());
  Tensor keys = qkv.slice(heads_.query_width(), heads_.key_width());
  const Tensor values = qkv.slice(heads_.query_width() + heads_.key_width(), heads_.key_width());
  if (layers_.q_norm) queries = (*layers_.q_norm)(queries);
  if (layers_.k_norm) keys = (*layers_.k_norm)(keys);
  if (context.rotations && !layers_.q_norm && !layers_.k_norm) {
    platform_->rope(qkv.slice(0, heads_.query_width() + heads_.key_width()), context.rotations);
  } else if (context.rotations) {
    platform_->rope(queries, context.rotations);
    platform_->rope(keys, context.rotations);
  }
  platform_->write_kv(context.store, keys, values, context.batch.slots());
  return queries;
}

Tensor SelfAttention::attend(const Tensor& queries, const AttentionContext& context,
                             const Tensor& residual) const {
  return layers_.out_proj(mix_values(queries, context), {.residual = residual});
}

Tensor SelfAttention::mix_values(const Tensor& queries, const AttentionContext& context) const {
  const float scale = layers_.scale.value_or(1 / std::sqrt(static_cast<float>(heads_.size)));
  return platform_->paged_attention(queries, context.store, context.batch.sequences(), scale);
}

}  // namespace stillframe::nn
