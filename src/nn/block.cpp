#include "nn/block.h"

namespace stillframe::nn {

Resumable in_two_passes(Platform& platform, Tensor x, AttentionContext context,
                        BlockPasses passes) {
  Batch part;
  const auto context_of = [&](int first, int count) {
    part.assign_rows(context.batch, first, count);
    return AttentionContext{
        part, context.store,
        context.rotations ? context.rotations.slice_rows(first, count) : Tensor()};
  };
  const auto write_kv = [&](int first, int count) {
    return passes.write_kv(x.slice_rows(first, count), context_of(first, count));
  };
  const Tensor queries = co_await in_row_blocks(platform, {x.rows(), passes.write_ops}, write_kv);

  const auto attend = [&](int first, int count) {
    return passes.attend(queries.slice_rows(first, count), context_of(first, count),
                         x.slice_rows(first, count));
  };
  co_return co_await in_row_blocks(platform, {x.rows(), passes.attend_ops}, attend);
}

Tensor Block::chosen_rows(const Tensor& x, const AttentionContext& context,
                          std::span<const int> rows) const {
  if (std::ssize(rows) == x.rows()) return (*this)(x, context);
  const Tensor queries = attention.write_kv(attention_norm(x), context);
  if (rows.empty()) return {};
  Batch chosen;
  chosen.assign_chosen(context.batch, rows);
  Platform& platform = attention.platform();
  return feed_forward(attention.attend(platform.gather(queries, rows), {chosen, context.store},
                                       platform.gather(x, rows)));
}

Resumable Block::resumable(Tensor x, const AttentionContext& context) const {
  const auto write_kv = [this](const Tensor& rows, const AttentionContext& part) {
    return attention.write_kv(attention_norm(rows), part);
  };
  const auto attend = [this](const Tensor& queries, const AttentionContext& part,
                             const Tensor& rows) {
    return feed_forward(attention.attend(queries, part, rows));
  };
  const double attend_ops =
      attention.attend_ops(context.batch.mean_visible_keys()) +
      std::visit([](const auto& layers) { return layers.ops_per_row(); }, mlp);
  return in_two_passes(attention.platform(), std::move(x), context,
                       {write_kv, attention.qkv_ops(), attend, attend_ops});
}

}  // namespace stillframe::nn
