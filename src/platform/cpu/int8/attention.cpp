#include "platform/cpu/int8/attention.h"

#include <algorithm>

#include "platform/cpu/int8/attention_kernel.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

/// Room for each head's rounded keys and values.
class RoundedHeads {
 public:
  RoundedHeads(int keys, const KvShape& shape, BufferPool& pool)
      : shape_{keys, shape.head_size},
        head_bytes_(round_up(lay_out(nullptr).second, kCacheLine)),
        memory_(pool.take(shape.heads * head_bytes_)) {}

  RoundedHead operator[](int head) const {
    return lay_out(static_cast<std::byte*>(memory_.get()) + head * head_bytes_).first;
  }

 private:
  /// Also gives the bytes that it takes.
  std::pair<RoundedHead, std::size_t> lay_out(std::byte* start) const {
    RoundedHead head = shape_;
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
    return {head, bytes};
  }

  RoundedHead shape_;
  std::size_t head_bytes_;
  std::shared_ptr<void> memory_;
};

}  // namespace

bool suits_int8(const AttentionSequence& sequence, const KvShape& shape, int heads_per_key) {
  constexpr int kFewestQueries = 16;
  if (std::ssize(sequence.visible) * heads_per_key < kFewestQueries) return false;
  const int last = sequence.visible.front().last;
  return shape.head_size % 4 == 0 && last + 1 >= kKeyGroupSize &&
         std::ranges::all_of(sequence.visible,
                             [&](KeyRange keys) { return keys.first == 0 && keys.last == last; });
}

void attend_in_int8(const Tensor& queries, const PagedStore& store,
                    const AttentionSequence& sequence, float scale, const Tensor& out,
                    const Int8Kernel& kernel, const Threads& threads, BufferPool& pool) {
  const KvShape& shape = store.shape();
  const int keys = sequence.visible.front().last + 1;
  const RoundedHeads heads(keys, shape, pool);
  threads.run(shape.heads, [&](int head) {
    round_head(store, head, sequence.pages, kernel.range, heads[head]);
  });

  const int width = kernel.panel_width;
  const int heads_per_key = queries.columns() / (shape.heads * shape.head_size);
  const int count = queries.rows() * heads_per_key;
  const int panels = ceil_div(count, width);
  const std::size_t scratch_bytes = QueryPanel::scratch_bytes(heads[0].groups(), width);
  const auto scratch = pool.take(threads.count() * scratch_bytes);

  threads.run_in_waves(shape.heads * panels, 4.0 * keys * shape.head_size * width, [&](int task) {
    const int head = task / panels;
    const int first = task % panels * width;
    const std::size_t present = std::min(width, count - first);
    const float* vectors[kMaxPanelWidth];
    float* outs[kMaxPanelWidth];
    for (std::size_t i = 0; i < present; ++i) {
      const auto [row, own_head] = std::div(first + static_cast<int>(i), heads_per_key);
      const int column = (head * heads_per_key + own_head) * shape.head_size;
      vectors[i] = host_row(queries, row) + column;
      outs[i] = host_row(out, row) + column;
    }
    auto* const own_scratch =
        static_cast<std::uint8_t*>(scratch.get()) + Threads::own_index() * scratch_bytes;
    attend_panel({{vectors, present}, {outs, present}, scale, own_scratch}, heads[head], kernel);
  });
}

}  // namespace stillframe::cpu
