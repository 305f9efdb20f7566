#include "platform/cpu/attention_kernel.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "platform/cpu/int8/kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/attention_kernel.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

HWY_INLINE float highest_of(const float* x, int count, float floor) {
  Vector highest = hn::Set(kFloats, floor);
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) highest = hn::Max(highest, hn::LoadU(kFloats, x + i));
  float result = max_of(highest);
  for (; i < count; ++i) result = std::max(result, x[i]);
  return result;
}

/// The online softmax of a block of queries, over the chunks of keys that have been added so far.
template <class Number>
class RunningAttention {
 public:
  static constexpr int kChunk = 256;

  explicit RunningAttention(const QueryBlock& block)
      : block_(block),
        count_(static_cast<int>(block.queries.size())),
        head_size_(block.store.shape().head_size),
        stride_(block.store.value_stride()) {
    // With log2(e) folded into the scale, the softmax can use 2^x, which saves a multiplication.
    const float scale = block.scale * std::numbers::log2e_v<float>;
    for (int q = 0; q < count_; ++q) {
      const float* query = block.queries[q].vector;
      for (int i = 0; i < head_size_; ++i) queries_[q * stride_ + i] = query[i] * scale;
      highest_[q] = std::numeric_limits<float>::lowest();
      total_[q] = 0;
    }
    std::fill_n(outputs_, count_ * stride_, 0.0F);
  }

  /// Adds `keys`, which lie within kChunk of `origin`, the first key of their first page.
  void add(int origin, KeyRange keys) {
    score(origin, keys);
    for (int q = 0; q < count_; ++q) weigh(q, origin, keys);
    int column = 0;
    for (; column + kTileWidth <= stride_; column += kTileWidth) {
      mix_values<kTileVectors>(column, origin, keys);
    }
    for (; column < stride_; column += kLanes) mix_values<1>(column, origin, keys);
  }

  void finish() const {
    for (int q = 0; q < count_; ++q) {
      const float share = 1 / total_[q];
      float* out = block_.queries[q].out;
      for (int i = 0; i < head_size_; ++i) out[i] = outputs_[q * stride_ + i] * share;
      if (float* weight = block_.queries[q].log2_sum_exp)
        *weight = highest_[q] + std::log2(total_[q]);
    }
  }

 private:
  static constexpr int kTileWidth = kTileVectors * kLanes;
  // Padded, so that the rows of a tile do not compete for the same cache sets.
  static constexpr int kScoreStride = kChunk + 16;
  static constexpr int kWidenedKeys = 64;
  static constexpr int kKeysAhead = 4 * kPageSize;

  /// Each conversion from float16 takes the place of a multiply-add. So an operand that many tiles
  /// will read is converted once, which changes no result.
  bool widens() const { return std::is_same_v<Number, Half> && count_ > 2 * kTileRows; }

  const Number* keys_from(unsigned key) const {
    return block_.store.keys<Number>(block_.head, block_.pages[key / kPageSize]);
  }
  const Number* values_from(unsigned key) const {
    return block_.store.values<Number>(block_.head, block_.pages[key / kPageSize]) +
           key % kPageSize * stride_;
  }

  /// Fetches the values of the next kKeysAhead keys, and as many keys after those, a line from each
  /// page in turn.
  void prefetch_interleaved(int first, int last) const {
    const Number* pages[2 * kKeysAhead / kPageSize];
    int count = 0;
    for (int key = first; key < first + kKeysAhead && key <= last; key += kPageSize) {
      pages[count++] = values_from(key);
      if (key + kKeysAhead <= last) pages[count++] = keys_from(key + kKeysAhead);
    }
    for (int i = 0; i < kPageSize * head_size_; i += kCacheLine / sizeof(Number)) {
      for (const Number* page : std::span(pages, count)) __builtin_prefetch(page + i);
    }
  }

  /// Converts `depth` rows of a right operand into `widened_`. Row k's vector v is at place(k, v).
  template <int Vectors, class Place>
  HWY_INLINE void widen(int depth, const Place& place, const float* (&widened)[Vectors]) {
    for (int v = 0; v < Vectors; ++v) widened[v] = widened_ + v * kLanes;
    for (int k = 0; k < depth; ++k) {
      for (int v = 0; v < Vectors; ++v) {
        hn::Store(load_floats(place(k, v)), kFloats, widened_ + k * kTileWidth + v * kLanes);
      }
    }
  }

  /// Computes q k' in whole tiles. The scores past the last key are garbage, and are never read.
  void score(int origin, KeyRange keys) {
    for (int key = origin; key <= keys.last; key += kTileWidth) {
      if (interleaves_pages_ && (key - origin) % kKeysAhead == 0)
        prefetch_interleaved(key, keys.last);
      const Number* columns[kTileVectors];
      for (int v = 0; v < kTileVectors; ++v) {
        const int first = key + v * kLanes;
        columns[v] = keys_from(std::min(first, keys.last)) + first % kPageSize;
      }
      // A prompt's pages usually follow each other. Where they do not, some prefetches are wasted.
      const auto prefetch_values = [&, values = values_from(key)](int k) {
        if (waits_for_memory_) fetch(values + k * kTileWidth, kTileWidth);
      };
      const auto multiply = [&](const auto& right, int right_stride,
                                const auto&... at_row) HWY_ATTR {
        for_each_tile<kTileVectors>(0, count_, [&](auto& tile, int q) HWY_ATTR {
          tile.clear();
          tile.add_product({&queries_[q * stride_], stride_}, right, right_stride, head_size_,
                           at_row...);
          tile.store({&scores_[q * kScoreStride + key - origin], kScoreStride});
        });
      };
      if (widens()) {
        const float* widened[kTileVectors];
        widen(head_size_, [&](int k, int v) { return columns[v] + k * kPageSize; }, widened);
        multiply(widened, kTileWidth);
      } else {
        multiply(columns, kPageSize, prefetch_values);
      }
    }
  }

  /// Turns one query's scores into weights, relative to its highest score so far.
  void weigh(int q, int origin, KeyRange keys) {
    const KeyRange visible = block_.queries[q].visible;
    const int size = keys.last + 1 - origin;
    const int begin = std::clamp(visible.first - origin, 0, size);
    const int end = std::clamp(visible.last + 1 - origin, begin, size);
    float* row = &scores_[q * kScoreStride];
    std::fill(row, row + begin, 0.0F);
    std::fill(row + end, row + size, 0.0F);

    float* scores = row + begin;
    const float highest = highest_of(scores, end - begin, highest_[q]);
    if (highest > highest_[q]) {
      const Vector decay = power_of_two(kFloats, hn::Set(kFloats, highest_[q] - highest));
      for (int i = q * stride_; i < (q + 1) * stride_; i += kLanes) {
        hn::Store(hn::Mul(hn::Load(kFloats, &outputs_[i]), decay), kFloats, &outputs_[i]);
      }
      total_[q] *= hn::GetLane(decay);
      highest_[q] = highest;
    }
    total_[q] += sum_along(end - begin, [&](auto tag, int i) HWY_ATTR {
      const auto weight =
          power_of_two(tag, hn::Sub(hn::LoadU(tag, scores + i), hn::Set(tag, highest)));
      hn::StoreU(weight, tag, scores + i);
      return weight;
    });
  }

  /// Adds weights times values to the outputs. It reads no slot outside `keys`, because one that
  /// was never written may hold a NaN.
  template <int Vectors>
  void mix_values(int column, int origin, KeyRange keys) {
    if (widens()) return mix_widened_values<Vectors>(column, origin, keys);
    const int last_slot = static_cast<int>(block_.pages.size()) * kPageSize - 1;
    for_each_tile<Vectors>(0, count_, [&](auto& tile, int q) HWY_ATTR {
      const Strided<float> outputs{&outputs_[q * stride_ + column], stride_};
      tile.load(outputs);
      for (int key = keys.first; key <= keys.last;) {
        const int depth = std::min(kPageSize - key % kPageSize, keys.last + 1 - key);
        const Number* values[Vectors];
        for (int v = 0; v < Vectors; ++v) values[v] = values_from(key) + column + v * kLanes;
        const Number* const later_keys =
            keys_from(std::min(key + keys.last + 1 - keys.first, last_slot)) +
            key % kPageSize * stride_ + column;
        tile.add_product({&scores_[q * kScoreStride + key - origin], kScoreStride}, values, stride_,
                         depth, [&](int k) {
                           if (waits_for_memory_) fetch(later_keys + k * stride_, Vectors * kLanes);
                         });
        key += depth;
      }
      tile.store(outputs);
    });
  }

  template <int Vectors>
  void mix_widened_values(int column, int origin, KeyRange keys) {
    for (int key = keys.first; key <= keys.last; key += kWidenedKeys) {
      const int depth = std::min(kWidenedKeys, keys.last + 1 - key);
      const float* values[Vectors];
      widen(
          depth, [&](int k, int v) { return values_from(key + k) + column + v * kLanes; }, values);
      for_each_tile<Vectors>(0, count_, [&](auto& tile, int q) HWY_ATTR {
        const Strided<float> outputs{&outputs_[q * stride_ + column], stride_};
        tile.load(outputs);
        tile.add_product({&scores_[q * kScoreStride + key - origin], kScoreStride}, values,
                         kTileWidth, depth);
        tile.store(outputs);
      });
    }
  }

  alignas(kCacheLine) float queries_[kMaxQueries * kMaxHeadSize];  // [count, stride]
  alignas(kCacheLine) float outputs_[kMaxQueries * kMaxHeadSize];  // [count, stride]
  alignas(kCacheLine) float scores_[kMaxQueries * kScoreStride];
  alignas(kCacheLine) float widened_[kMaxHeadSize * kTileWidth];  // [depth, kTileWidth]
  float highest_[kMaxQueries];
  float total_[kMaxQueries];
  const QueryBlock& block_;
  int count_;
  int head_size_;
  int stride_;
  // A few queries do so little with each key that they wait for memory. So while they score keys
  // they prefetch those keys' values, and while they mix values, the next chunk's keys.
  bool waits_for_memory_ = count_ <= 2 * kTileRows;
  bool interleaves_pages_ = waits_for_memory_ && prefers_interleaved_pages();
};

template <class Number>
void attend_over(const QueryBlock& block) {
  KeyRange all = block.queries.front().visible;
  for (const Query& query : block.queries) {
    all = {std::min(all.first, query.visible.first), std::max(all.last, query.visible.last)};
  }
  constexpr int kChunk = RunningAttention<Number>::kChunk;
  RunningAttention<Number> attention(block);
  // Chunks end at fixed keys, so a query's result does not depend on the others in its block.
  for (int first = all.first; first <= all.last;) {
    const int end = std::min(first - first % kChunk + kChunk, all.last + 1);
    attention.add(first - first % kPageSize, {first, end - 1});
    first = end;
  }
  attention.finish();
}

void attend_block(const QueryBlock& block) {
  block.store.holds_halves() ? attend_over<Half>(block) : attend_over<float>(block);
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(attend_block);

void attend_block(const QueryBlock& block) { HWY_DYNAMIC_DISPATCH(attend_block)(block); }

}  // namespace stillframe::cpu
#endif
