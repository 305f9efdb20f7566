#include "nn/block.h"

namespace stillframe::nn {

Resumable Block::resumable(Tensor x, AttentionContext context) const {
  Batch part;
  const auto context_of = [&](int first, int count) {
    part.assign_rows(context.batch, first, count);
    return AttentionContext{
        part, context.store,
        context.rotations ? context.rotations.slice_rows(first, count) : Tensor()};
  };
  const auto write_kv = [&](int first, int count) {
    return attention.write_kv(attention_norm(x.slice_rows(first, count)), context_of(first, count));
  };
  const Tensor queries =
      co_await in_row_blocks(attention.platform(), {x.rows(), attention.qkv_ops()}, write_kv);

  const auto attend = [&](int first, int count) {
    return feed_forward(attention.attend(queries.slice_rows(first, count), context_of(first, count),
                                         x.slice_rows(first, count)));
  };
  const double ops = attention.attend_ops(context.batch.mean_visible_keys()) +
                     std::visit([](const auto& layers) { return layers.ops_per_row(); }, mlp);
  co_return co_await in_row_blocks(attention.platform(), {x.rows(), ops}, attend);
}

}  // namespace stillframe::nn
