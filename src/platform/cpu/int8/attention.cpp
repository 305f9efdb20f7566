#include "platform/cpu/int8/attention.h"

#include <algorithm>

#include "platform/cpu/paged_attention.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

/// Points the head's arrays into the memory at `start`, unless that is null. Returns their bytes.
std::size_t lay_out(RoundedHead& head, std::byte* start) {
  std::size_t bytes = 0;
  const auto place = [&]<class T>(T*& array, std::size_t count) {
    if (start) array = reinterpret_cast<T*>(start + bytes);
    bytes += count * sizeof(T);
  };
  place(head.spreads, head.size);
  place(head.key_scales, head.padded_keys());
  place(head.value_scales, (head.size + 1) * head.groups());
  place(head.key_levels, head.padded_keys() * head.size);
  place(head.value_levels, (head.size + 1) * head.padded_keys());
  return round_up(bytes, kCacheLine);
}

/// How many keys to quantize for a query, or 0 if it is left to the float kernel.
int keys_to_quantize(KeyRange visible, int head_size) {
  const int keys = visible.last + 1;
  return visible.first == 0 && keys >= kKeyGroupSize && head_size % 4 == 0 ? keys : 0;
}

}  // namespace

void Int8Attention::run(const Tensor& queries, const PagedStore& store,
                        std::span<const AttentionSequence> sequences, float scale,
                        const Tensor& out) {
  const int head_size = store.shape().head_size;
  int row = 0;
  for (auto [pages, visible, has_draft] : sequences) {
    while (!visible.empty()) {
      const int keys = keys_to_quantize(visible.front(), head_size);
      const auto differs = [&](KeyRange other) {
        return keys_to_quantize(other, head_size) != keys;
      };
      const int count = static_cast<int>(std::ranges::find_if(visible, differs) - visible.begin());
      const Tensor own_queries = queries.slice_rows(row, count);
      const Tensor own_out = out.slice_rows(row, count);
      if (keys > 0) {
        quantize(store, pages.first(ceil_div(keys, kPageSize)), keys);
        attend(own_queries, scale, own_out);
      } else {
        const AttentionSequence part{pages, visible.first(count)};
        paged_attention(own_queries, store, {&part, 1}, scale, own_out, threads_, pool_);
      }
      visible = visible.subspan(count);
      row += count;
    }
  }
  expect(row == queries.rows(), "a key range for each query");
}

void Int8Attention::quantize(const PagedStore& store, std::span<const int> pages, int keys) {
  QuantizedKv& kv = quantized_;
  if (kv.store == &store && kv.keys == keys && std::ranges::equal(kv.pages, pages)) return;
  kv.store = nullptr;
  kv.memory.reset();  // First, so that the pool can hand the same buffer out again.

  const KvShape& shape = store.shape();
  kv.heads.assign(shape.heads, {keys, shape.head_size});
  const std::size_t head_bytes = lay_out(kv.heads.front(), nullptr);
  kv.memory = pool_.take(shape.heads * head_bytes);
  threads_.run(shape.heads, [&](int head) {
    lay_out(kv.heads[head], static_cast<std::byte*>(kv.memory.get()) + head * head_bytes);
    round_head(store, head, pages, kernel_.range, kv.heads[head]);
  });
  kv.pages.assign(pages.begin(), pages.end());
  kv.keys = keys;
  kv.store = &store;
}

void Int8Attention::attend(const Tensor& queries, float scale, const Tensor& out) const {
  const std::vector<RoundedHead>& heads = quantized_.heads;
  const int kv_heads = static_cast<int>(heads.size());
  const int head_size = heads.front().size;
  const int width = kernel_.panel_width;
  const int heads_per_key = queries.columns() / (kv_heads * head_size);
  const int count = queries.rows() * heads_per_key;
  const int panels = ceil_div(count, width);
  const std::size_t scratch_bytes = QueryPanel::scratch_bytes(heads[0].groups(), width);
  const auto scratch = pool_.take(threads_.count() * scratch_bytes);

  threads_.run(kv_heads * panels, [&](int task) {
    const int head = task / panels;
    const int first = task % panels * width;
    const std::size_t present = std::min(width, count - first);
    const float* vectors[kMaxPanelWidth];
    float* outs[kMaxPanelWidth];
    for (std::size_t i = 0; i < present; ++i) {
      const auto [row, own_head] = std::div(first + static_cast<int>(i), heads_per_key);
      const int column = (head * heads_per_key + own_head) * head_size;
      vectors[i] = host_row(queries, row) + column;
      outs[i] = host_row(out, row) + column;
    }
    auto* const own_scratch =
        static_cast<std::uint8_t*>(scratch.get()) + Threads::own_index() * scratch_bytes;
    attend_panel({{vectors, present}, {outs, present}, scale, own_scratch}, heads[head], kernel_);
  });
}

}  // namespace stillframe::cpu
