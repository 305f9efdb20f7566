#include "attention.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "attention_plan.h"
#include "releases.h"
#include "tensors.h"

namespace stillframe::ggml {
namespace {

constexpr ggml_type kStoredType = GGML_TYPE_F16;

bool are_consecutive(std::span<const std::int32_t> slots) {
  const auto is_gap = [](int slot, int next) { return next != slot + 1; };
  return std::ranges::adjacent_find(slots, is_gap) == slots.end();
}

}  // namespace

std::int64_t kv_bytes(const StillframeKvShape& shape) {
  return std::int64_t{2 * sizeof(ggml_fp16_t)} * shape.pages * shape.page_size * shape.heads *
         shape.head_size;
}

void write_kv(Graph& graph, const StillframeWriteKv& call) {
  ggml_context* const context = graph.context();
  const StillframeKvStore& store = *call.store;
  ggml_tensor* const slots = graph.indices(std::span(call.slots, call.keys.rows));
  const auto write = [&](const Heap::Block& stored, const StillframeTensor& rows) {
    ggml_tensor* const all =
        stored.hold(ggml_new_tensor_2d(context, kStoredType, store.width(), store.slots()));
    return ggml_set_rows(context, all, load_strided(graph, rows), slots);
  };
  graph.record({write(store.keys, call.keys), write(store.values, call.values)});
}

void Attention::attend(const StillframeAttend& call) {
  const int size = call.head_size;
  // A prompt's last pass is its longest, and the memory that it takes then serves the others.
  for (const Pass& pass : std::views::reverse(plan_for(call))) {
    const Operand keys = fetch(*call.store, call.store->keys, pass);
    const Operand values = fetch(*call.store, call.store->values, pass);
    const int rows = pass.rows * pass.tiles;
    ggml_tensor* const all = load_strided(graph_, rows_of(call.queries, pass.first_row, rows));
    ggml_context* const context = graph_.context();
    ggml_tensor* const queries =
        ggml_view_4d(context, all, size, all->ne[0] / size, pass.rows, pass.tiles,
                     size * sizeof(float), all->nb[1], pass.rows * all->nb[1], 0);
    store(graph_,
          mix_values(ggml_permute(context, queries, 0, 2, 1, 3), keys.tensor, values.tensor,
                     pass.mask, call.scale),
          rows_of(call.out, pass.first_row, rows));
  }
}

const std::vector<Attention::Pass>& Attention::plan_for(const StillframeAttend& call) {
  if (std::exchange(runs_of_plans_, graph_.runs()) != graph_.runs()) plans_.clear();
  const std::span sequences(call.sequences, call.sequence_count);
  const int page_size = call.store->shape.page_size;
  std::vector<std::int32_t> key{page_size};
  for (const auto [pages, visible, page_count, query_count] : sequences) {
    key.insert(key.end(), {page_count, query_count});
    key.insert(key.end(), pages, pages + page_count);
    for (const auto [first, last] : std::span(visible, query_count))
      key.insert(key.end(), {first, last});
  }
  if (const auto known = plans_.find(key); known != plans_.end()) return known->second;

  std::vector<Pass> passes;
  for (const auto& [first_row, rows, tiles, keys, slots, mask] :
       plan_attention(sequences, page_size)) {
    Pass pass{first_row, rows, tiles, keys, std::nullopt, graph_.indices(slots), nullptr};
    if (are_consecutive(slots)) pass.first_slot = slots.front();
    if (!mask.empty()) {
      pass.mask =
          graph_.input(ggml_new_tensor_4d(graph_.context(), GGML_TYPE_F16, keys, rows, 1, tiles),
                       std::as_bytes(std::span(mask)));
    }
    passes.push_back(pass);
  }
  return plans_[std::move(key)] = std::move(passes);
}

Attention::Operand Attention::fetch(const StillframeKvStore& store, const Heap::Block& stored,
                                    const Pass& pass) {
  ggml_context* const context = graph_.context();
  ggml_tensor* const rows = ggml_new_tensor_4d(context, kStoredType, store.shape.head_size,
                                               store.shape.heads, pass.keys, pass.tiles);
  const auto by_head = [&] { return ggml_permute(context, rows, 0, 2, 1, 3); };
  const std::size_t offset = pass.first_slot.value_or(0) * rows->nb[2];
  if (pass.first_slot && offset % graph_.workspace().alignment() == 0) {
    stored.hold(rows, offset);
    return {std::nullopt, by_head()};
  }

  Heap::Block copy = graph_.workspace().take(ggml_nbytes(rows));
  copy.hold(rows);
  const auto gather_as = [&](ggml_type type, int width) {
    return ggml_get_rows(
        context, stored.hold(ggml_new_tensor_2d(context, type, width, store.slots())), pass.slots);
  };
  // ggml gathers float16 only into float32, but it copies pairs as they are if they pass for a type
  // of four bytes. Ascend has no gather of integers.
  const auto gather = [&] {
    if (store.width() % 2 != 0)
      return ggml_cpy(context, gather_as(kStoredType, store.width()), rows);
    ggml_tensor* const integers = gather_as(GGML_TYPE_I32, store.width() / 2);
    return copy.hold(graph_.supports(integers) ? integers
                                               : gather_as(GGML_TYPE_F32, store.width() / 2));
  };
  graph_.record({gather()});
  return {std::move(copy), by_head()};
}

ggml_tensor* Attention::mix_values(ggml_tensor* queries, ggml_tensor* keys, ggml_tensor* values,
                                   ggml_tensor* mask, float scale) {
  ggml_context* const context = graph_.context();
  ggml_tensor* const fused =
      summed_in_float32(ggml_flash_attn_ext(context, queries, keys, values, mask, scale, 0, 0));
  if (keys->ne[0] <= widest_fused_head_ && graph_.supports(fused)) return fused;

  // Each back end has flash attention for only some head sizes.
  const auto multiply = [&](ggml_tensor* a, ggml_tensor* b) {
    return summed_in_float32(ggml_mul_mat(context, ggml_cont(context, a), b));
  };
  ggml_tensor* const weights = ggml_soft_max_ext_inplace(
      context, multiply(keys, ggml_cont(context, queries)), mask, scale, 0);
  ggml_tensor* const mixed = multiply(ggml_transpose(context, values), weights);
  return ggml_cont(context, ggml_permute(context, mixed, 0, 2, 1, 3));
}

}  // namespace stillframe::ggml
