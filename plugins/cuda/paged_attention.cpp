#include "paged_attention.h"

#include <algorithm>

namespace stillframe::cuda {
namespace {

template <class T>
void append(std::vector<int>& key, const T* array, int count) {
  key.push_back(count);
  const std::span bytes = std::as_bytes(std::span(array, count));
  const std::size_t start = key.size();
  key.resize(start + bytes.size() / sizeof(int));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(key).subspan(start)).begin());
}

}  // namespace

std::int64_t PagedAttention::store_bytes(const StillframeKvShape& shape) {
  return std::int64_t{2 * sizeof(Bf16)} * shape.pages * shape.page_size * shape.heads *
         round_up(shape.head_size, kVectorWidth);
}

KvStore PagedAttention::make_store(const StillframeKvShape& shape) {
  const std::int64_t bytes = store_bytes(shape);
  CardMemory memory = context_.pool.take_outright(bytes);
  auto* const keys = static_cast<Bf16*>(memory.get());
  return {std::move(memory),
          {keys, keys + bytes / sizeof(Bf16) / 2, shape.pages * shape.page_size, shape.heads,
           shape.head_size},
          shape.page_size};
}

void PagedAttention::write(const KvStore& store, View keys, View values,
                           std::span<const int> slots) {
  const Pool::Lease& sent = slots_.find_or_make(slots, [&] { return context_.send(slots); });
  write_kv(context_.queue, store.view, keys, values, sent.as<int>());
}

void PagedAttention::attend(View out, View queries, const KvStore& store,
                            std::span<const StillframeSequence> sequences, float scale) {
  const KvView& kv = store.view;
  const int group = queries.columns / kv.head_size / kv.heads;
  const SentPlan& plan = plan_for(sequences, {kv.heads, group, kv.head_size, store.page_size});

  Pool::Lease partial_sums;
  Pool::Lease partial_scales;
  if (plan.partials > 0) {
    const std::int64_t partials = std::int64_t{plan.partials} * kv.heads;
    partial_sums = context_.pool.take(partials * kv.stored_size() * std::int64_t{sizeof(float)});
    partial_scales = context_.pool.take(partials * std::int64_t{sizeof(float2)});
  }
  const Attention attention{.out = out,
                            .queries = queries,
                            .kv = kv,
                            .group = group,
                            .scale = scale,
                            .tiles = plan.tiles.as<AttentionTile>(),
                            .split_rows = plan.split_rows.as<SplitRow>(),
                            .visible = plan.visible.as<StillframeKeyRange>(),
                            .stretches = plan.stretches.as<int>(),
                            .partial_sums = partial_sums.as<float>(),
                            .partial_scales = partial_scales.as<float2>()};
  if (kv.head_size > kMaxTiledHeadSize) {
    attend_wide(context_.queue, attention, plan.tile_count);
  } else {
    attend_tiles(context_.queue, attention, plan.tile_count, plan.tile_rows);
  }
  if (plan.partials > 0) merge_parts(context_.queue, attention, plan.split_row_count);
}

const PagedAttention::SentPlan& PagedAttention::plan_for(
    std::span<const StillframeSequence> sequences, AttentionShape shape) {
  key_.clear();
  append(key_, &shape, 1);
  for (const StillframeSequence& sequence : sequences) {
    append(key_, sequence.pages, sequence.page_count);
    append(key_, sequence.visible, sequence.query_count);
  }
  return plans_.find_or_make(key_, [&] {
    const AttentionPlan plan = plan_attention(sequences, shape, context_.card);
    return SentPlan{.tile_rows = plan.tile_rows,
                    .tile_count = static_cast<int>(plan.tiles.size()),
                    .split_row_count = static_cast<int>(plan.split_rows.size()),
                    .partials = plan.partials,
                    .tiles = context_.send(std::span(plan.tiles)),
                    .split_rows = context_.send(std::span(plan.split_rows)),
                    .visible = context_.send(std::span(plan.visible)),
                    .stretches = context_.send(std::span(plan.stretches))};
  });
}

}  // namespace stillframe::cuda
