#include "base/numbers.h"
#include "platform/conformance/cases.h"

namespace stillframe::conformance {
namespace {

struct AttentionCase {
  struct Sequence {
    int keys;
    int queries;  ///< The queries are those of the last tokens.
  };

  std::string name;
  int query_heads;
  int key_heads;
  int head_size;
  std::vector<Sequence> sequences;
  std::function<KeyRange(int position, int keys)> mask;
  float sharpness = 1;

  Tensor run(Platform& platform, Inputs& in, Precision precision) const {
    int page_count = 0;
    for (const Sequence& sequence : sequences) page_count += ceil_div(sequence.keys, kPageSize);
    const auto store = platform.make_kv_store({page_count, key_heads, head_size, precision});
    const int width = key_heads * head_size;

    // Pages start full of NaN: what an earlier sequence left there must not reach the result.
    const std::vector<int> all_slots = in.permutation(page_count * kPageSize);
    const Tensor stale = platform.upload(std::vector(all_slots.size() * width, NAN), width);
    platform.write_kv(*store, stale, stale, all_slots);

    const std::vector<int> pages = in.permutation(page_count);
    std::span<const int> free_pages = pages;
    std::vector<std::vector<KeyRange>> ranges;
    std::vector<AttentionSequence> batch;
    int rows = 0;
    for (const auto [keys, queries] : sequences) {
      const auto own_pages = free_pages.first(ceil_div(keys, kPageSize));
      free_pages = free_pages.subspan(own_pages.size());
      std::vector<int> slots = in.permutation(keys);
      for (int& key : slots) key = own_pages[key / kPageSize] * kPageSize + key % kPageSize;
      const Tensor both = in.tensor(keys, 2 * width);
      platform.write_kv(*store, both.slice(0, width), both.slice(width, width), slots);

      auto& visible = ranges.emplace_back();
      for (int key = keys - queries; key < keys; ++key) visible.push_back(mask(key, keys));
      batch.push_back({own_pages, visible});
      // A page that has left a sliding window may belong to anyone.
      const int gone =
          std::ranges::min(visible, {}, &KeyRange::first).first / kPageSize * kPageSize;
      if (gone > 0) {
        slots.resize(gone);
        for (int key = 0; key < gone; ++key) {
          slots[key] = own_pages[key / kPageSize] * kPageSize + key % kPageSize;
        }
        const Tensor others = in.tensor(gone, width, 100);
        platform.write_kv(*store, others, others, slots);
      }
      rows += queries;
    }
    return platform.paged_attention(in.tensor(rows, query_heads * head_size), *store, batch,
                                    sharpness / std::sqrt(static_cast<float>(head_size)));
  }
};

}  // namespace

void add_attention_cases(Cases& cases) {
  const auto causal = [](int position, int) { return KeyRange{0, position}; };
  const auto two_way = [](int, int keys) { return KeyRange{0, keys - 1}; };
  const auto sliding = [](int position, int) {
    return KeyRange{std::max(0, position - 20), position};
  };
  const auto long_sliding = [](int position, int) { return KeyRange{position - 777, position}; };
  const auto windows = [](int position, int keys) {
    const int first = position - position % 24;
    return KeyRange{first, std::min(first + 24, keys) - 1};
  };
  const AttentionCase attentions[] = {
      {"causal prefill", 6, 2, 64, {{83, 83}}, causal},
      {"packed prefill and generation", 4, 1, 32, {{1, 1}, {600, 1}, {290, 50}, {16, 2}}, causal},
      {"two-way, some rows", 2, 2, 72, {{300, 53}, {64, 64}}, two_way},
      {"two-way, grouped heads", 4, 2, 64, {{384, 21}, {400, 9}}, two_way},
      {"sliding window", 2, 1, 128, {{330, 70}}, sliding},
      {"separate windows", 1, 1, 80, {{310, 310}}, windows},
      {"sharp scores", 2, 2, 8, {{520, 9}}, two_way, 30},
      {"one query, many keys", 7, 1, 128, {{2100, 1}}, causal},
      {"one query, some of many keys", 2, 2, 16, {{1000, 1}}, long_sliding},
      {"odd head", 4, 2, 20, {{70, 30}, {45, 1}, {50, 1}}, causal},
      {"many answers", 4, 2, 64, {{40, 1}, {33, 1}, {64, 1}, {700, 1}, {650, 1}}, causal},
      {"wide head", 1, 1, 256, {{50, 50}}, causal},
      {"widest head", 2, 1, kMaxHeadSize, {{40, 20}, {300, 1}}, causal},
  };
  for (const AttentionCase& attention : attentions) {
    for (const auto& [precision, name] : kPrecisions) {
      // int8 keys err in proportion to the largest score, which is too much for a sharp softmax.
      if (attention.sharpness > 1 && precision == Precision::kCoarse) continue;
      cases.push_back({fmt::format("attention, {}, {}", attention.name, name),
                       [attention, precision](Platform& platform, Inputs& in) {
                         return attention.run(platform, in, precision);
                       },
                       precision != Precision::kExact, attention.head_size > 256});
    }
  }
}

}  // namespace stillframe::conformance
