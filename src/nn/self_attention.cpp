#include "nn/self_attention.h"

#include <cmath>

namespace stillframe::nn {

SelfAttention::SelfAttention(const Loader& loader, const AttentionShape& shape)
    : platform_(&loader.platform()),
      query_width_(shape.heads * shape.head_size),
      key_width_(shape.kv_heads * shape.head_size),
      scale_(1 / std::sqrt(static_cast<float>(shape.head_size))),
      qkv_proj_(loader, {{"q_proj", query_width_}, {"k_proj", key_width_}, {"v_proj", key_width_}},
                {shape.width, query_width_ + 2 * key_width_, shape.bias, shape.precision}),
      out_proj_(loader[shape.output_name],
                {query_width_, shape.width, shape.bias, shape.precision}) {}

Tensor SelfAttention::operator()(const Tensor& x, const AttentionContext& context,
                                 const Tensor& residual) const {
  const Tensor qkv = qkv_proj_(x);
  if (context.rotations) {
    platform_->rotate(qkv.slice(0, query_width_ + key_width_), context.rotations);
  }
  platform_->write_kv(context.store, qkv.slice(query_width_, key_width_),
                      qkv.slice(query_width_ + key_width_, key_width_), context.batch.slots());
  const Tensor mixed = platform_->attend(qkv.slice(0, query_width_), context.store,
                                         context.batch.sequences(), scale_);
  return out_proj_(mixed, {.residual = residual});
}

}  // namespace stillframe::nn
