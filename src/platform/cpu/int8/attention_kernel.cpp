#include "platform/cpu/int8/attention_kernel.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "platform/cpu/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/int8/attention_kernel.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/int8/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

/// Packs each lane's four numbers, from 0 to 255, into its four bytes.
HWY_INLINE Ints pack_bytes(const Ints (&bytes)[4]) {
  return hn::Add(hn::Add(bytes[0], hn::ShiftLeft<8>(bytes[1])),
                 hn::Add(hn::ShiftLeft<16>(bytes[2]), hn::ShiftLeft<24>(bytes[3])));
}

struct LaneScales {
  Vector steps;
  Ints sums[2];  ///< Of the levels of each half.
};

/// Rounds the `count` vectors of `x`, each lane as a group of its own. Calls emit(i, words) with
/// the levels plus `offset` of vectors i to i + 3.
template <class Emit>
HWY_INLINE LaneScales round_lanes(const float* x, int count, QuantRange range, int offset,
                                  const Emit& emit) {
  Vector magnitude = hn::Zero(kFloats);
  Vector squares[2] = {magnitude, magnitude};
  for (int i = 0; i < count; i += 4) {
    for (int j = 0; j < 4; ++j) {
      const Vector value = hn::Load(kFloats, x + (i + j) * kLanes);
      magnitude = larger(magnitude, hn::Abs(value));
      squares[j / 2] = hn::MulAdd(value, value, squares[j / 2]);
    }
  }
  const Vector steps = StepRule(range, count)(magnitude, hn::Max(squares[0], squares[1]));
  const Vector per_step = hn::Div(hn::Set(kFloats, 1), steps);

  Ints sums[2] = {hn::Zero(kInts), hn::Zero(kInts)};
  for (int i = 0; i < count; i += 4) {
    Ints bytes[4];
    for (int j = 0; j < 4; ++j) {
      const Ints level = round_product(hn::Load(kFloats, x + (i + j) * kLanes), per_step);
      sums[j / 2] = hn::Add(sums[j / 2], level);
      bytes[j] = hn::And(hn::Add(level, hn::Set(kInts, offset)), hn::Set(kInts, 0xFF));
    }
    emit(i, pack_bytes(bytes));
  }
  return {steps, {sums[0], sums[1]}};
}

/// As `round_lanes`, into the rows of a product's left side. Lanes from `rows` on are dropped.
HWY_INLINE void round_into_rows(const float* x, int count, QuantRange range, int zero_point,
                                int rows, Strided<std::int8_t> levels, GroupScale* scales) {
  HWY_ALIGN std::int32_t words[kMaxHeadSize / 4][kLanes];
  const LaneScales lanes = round_lanes(
      x, count, range, 0, [&](int i, Ints four) HWY_ATTR { hn::Store(four, kInts, words[i / 4]); });
  HWY_ALIGN float steps[kLanes];
  HWY_ALIGN std::int32_t corrections[kLanes];
  hn::Store(lanes.steps, kFloats, steps);
  hn::Store(correction_for(range, zero_point, lanes.sums[0], lanes.sums[1]), kInts, corrections);
  rows = std::min(rows, kLanes);
  transpose(words[0], kLanes, count / 4, rows, reinterpret_cast<std::int32_t*>(levels.data),
            levels.stride / 4);
  for (int row = 0; row < rows; ++row) scales[row] = {steps[row], corrections[row]};
}

void round_keys(const PagedStore& store, int head, std::span<const int> pages, QuantRange range,
                const RoundedHead& out) {
  const auto keys_from = [&](int key) {
    return Strided<const Half>{store.keys<Half>(head, pages[key / kPageSize]) + key % kPageSize,
                               kPageSize};
  };
  HWY_ALIGN float sums[kMaxHeadSize][2][kLanes];
  std::fill_n(&sums[0][0][0], out.size * 2 * kLanes, 0.0F);
  for (int key = 0; key < out.keys; key += kLanes) {
    const auto is_written = hn::FirstN(kFloats, out.keys - key);
    const auto channels = keys_from(key);
    for (int i = 0; i < out.size; ++i) {
      const Vector x = hn::IfThenElseZero(is_written, load_floats(channels[i]));
      hn::Store(hn::Add(x, hn::Load(kFloats, sums[i][0])), kFloats, sums[i][0]);
      hn::Store(hn::MulAdd(x, x, hn::Load(kFloats, sums[i][1])), kFloats, sums[i][1]);
    }
  }
  float means[kMaxHeadSize];
  float gains[kMaxHeadSize];
  for (int i = 0; i < out.size; ++i) {
    means[i] = sum_of(hn::Load(kFloats, sums[i][0])) / out.keys;
    const float square = sum_of(hn::Load(kFloats, sums[i][1])) / out.keys;
    // The variance is at least float32's rounding error in this subtraction, and at least about the
    // square of float16's smallest number.
    out.spreads[i] = std::sqrt(std::max({square - means[i] * means[i], 1e-5F * square, 1e-15F}));
    gains[i] = 1 / out.spreads[i];
  }

  HWY_ALIGN float standard[kMaxHeadSize * kLanes];
  for (int key = 0; key < out.keys; key += kLanes) {
    const auto channels = keys_from(key);
    for (int i = 0; i < out.size; ++i) {
      const Vector centred = hn::Sub(load_floats(channels[i]), hn::Set(kFloats, means[i]));
      hn::Store(hn::Mul(centred, hn::Set(kFloats, gains[i])), kFloats, standard + i * kLanes);
    }
    round_into_rows(standard, out.size, range, range.max, out.keys - key,
                    {out.key_levels + key * out.size, out.size}, out.key_scales + key);
  }
}

void round_values(const PagedStore& store, int head, std::span<const int> pages, QuantRange range,
                  const RoundedHead& out) {
  const Strided<std::int8_t> levels{out.value_levels, out.padded_keys()};
  const Strided<GroupScale> scales{out.value_scales, out.size + 1};
  HWY_ALIGN float values[kKeyGroupSize * kLanes];
  for (int group = 0; group < out.groups(); ++group) {
    const int first = group * kKeyGroupSize;
    const unsigned present = std::min(kKeyGroupSize, out.keys - first);
    // Prefetch the next group. With patch reuse the pages have long left the caches, and they are
    // read here channel by channel, which the hardware prefetcher does not follow.
    for (int key = first + kKeyGroupSize; key < std::min(out.keys, first + 2 * kKeyGroupSize);
         key += kPageSize) {
      fetch(store.values<Half>(head, pages[key / kPageSize]), kPageSize * store.value_stride());
    }
    std::fill(values + present * kLanes, std::end(values), 0.0F);
    for (int channel = 0; channel < out.size; channel += kLanes) {
      for (unsigned i = 0; i < present; ++i) {
        const Half* const page = store.values<Half>(head, pages[(first + i) / kPageSize]);
        hn::Store(load_floats(page + i % kPageSize * store.value_stride() + channel), kFloats,
                  values + i * kLanes);
      }
      // Values are multiplied by softmax weights, which are never negative.
      round_into_rows(values, kKeyGroupSize, range, /*zero_point=*/0, out.size - channel,
                      {levels[channel] + first, levels.stride}, scales[group] + channel);
    }
    scales[group][out.size] = {1, range.bias * kKeyGroupSize};
  }
  std::fill_n(levels[out.size], levels.stride, 1);
}

void round_head(const PagedStore& store, int head, std::span<const int> pages, QuantRange range,
                const RoundedHead& out) {
  round_keys(store, head, pages, range, out);
  round_values(store, head, pages, range, out);
}

/// One group of a kernel's panel.
struct PanelGroup {
  std::uint8_t* bytes;
  int size;
  int width;

  /// Of inputs `input` to `input` + 3.
  std::int32_t* words(int input) const {
    return reinterpret_cast<std::int32_t*>(bytes + input * width);
  }
  float* steps() const { return reinterpret_cast<float*>(bytes + size * width); }
  PanelGroup next(int count = 1) const {
    return {bytes + count * (size + sizeof(float)) * width, size, width};
  }
};

void round_queries(const QueryPanel& panel, const RoundedHead& head, QuantRange range,
                   PanelGroup out) {
  // With log2(e) folded into the scale, the softmax can use 2^x, which saves a multiplication.
  const float scale = panel.scale * std::numbers::log2e_v<float>;
  const int size = head.size;
  HWY_ALIGN float rows[kLanes * kMaxHeadSize];
  HWY_ALIGN float columns[kMaxHeadSize * kLanes];
  for (int first = 0; first < out.width; first += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const float* query = panel.queries[std::min<int>(first + lane, panel.queries.size() - 1)];
      for_each_vector(size, [&](auto tag, int i) HWY_ATTR {
        const auto spread = hn::Mul(hn::LoadU(tag, query + i), hn::LoadU(tag, head.spreads + i));
        hn::StoreU(hn::Mul(spread, hn::Set(tag, scale)), tag, rows + lane * size + i);
      });
    }
    transpose(rows, size, kLanes, size, columns, kLanes);
    const auto emit = [&](int i, Ints four)
                          HWY_ATTR { hn::Store(four, kInts, out.words(i) + first); };
    hn::Store(round_lanes(columns, size, range, range.max, emit).steps, kFloats,
              out.steps() + first);
  }
}

HWY_INLINE Vector highest_of_group(Strided<const float> scores) {
  Vector highests[4];
  for (int j = 0; j < 4; ++j) highests[j] = hn::Load(kFloats, scores[j]);
  for (int key = 4; key < kKeyGroupSize; key += 4) {
    for (int j = 0; j < 4; ++j)
      highests[j] = hn::Max(highests[j], hn::Load(kFloats, scores[key + j]));
  }
  return hn::Max(hn::Max(highests[0], highests[1]), hn::Max(highests[2], highests[3]));
}

/// Turns one group's scores, for the queries from `first` on, into quantized softmax weights, which
/// are relative to the group's `highest` score. Its weight is level 255, so one pass will do.
HWY_INLINE void round_weights(Strided<float> scores, Vector highest, int first, PanelGroup out) {
  const Vector top_level = hn::Set(kFloats, UINT8_MAX);
  // Rounding leaves kRounder's bits added to each level. They are taken off four at once.
  const Ints rounder = hn::BitCast(kInts, hn::Set(kFloats, kRounder));
  const Ints rounders = pack_bytes({rounder, rounder, rounder, rounder});
  for (int key = 0; key < kKeyGroupSize; key += 4) {
    Ints levels[4];
    for (int j = 0; j < 4; ++j) {
      const Vector weight =
          rough_power_of_two(hn::Sub(hn::Load(kFloats, scores[key + j]), highest));
      levels[j] = hn::BitCast(kInts, hn::MulAdd(weight, top_level, hn::Set(kFloats, kRounder)));
    }
    hn::Store(hn::Sub(pack_bytes(levels), rounders), kInts, out.words(key) + first);
  }
  // Adding 0 * highest passes a NaN on.
  hn::Store(hn::MulAdd(highest, hn::Zero(kFloats), hn::Set(kFloats, 1.0F / UINT8_MAX)), kFloats,
            out.steps() + first);
}

/// The same for a narrow range, whose step depends on all of the weights. Overwrites the scores.
HWY_INLINE void round_narrow_weights(Strided<float> scores, Vector highest, int first,
                                     PanelGroup out) {
  Vector squares[2] = {hn::Zero(kFloats), hn::Zero(kFloats)};
  for (int key = 0; key < kKeyGroupSize; key += 4) {
    for (int j = 0; j < 4; ++j) {
      const Vector weight =
          rough_power_of_two(hn::Sub(hn::Load(kFloats, scores[key + j]), highest));
      squares[j / 2] = hn::MulAdd(weight, weight, squares[j / 2]);
      hn::Store(weight, kFloats, scores[key + j]);
    }
  }
  const StepRule rule({.max = UINT8_MAX, .is_narrow = true}, kKeyGroupSize);
  const Vector steps = rule(hn::Set(kFloats, 1), larger(hn::Abs(squares[0]), hn::Abs(squares[1])));
  hn::Store(steps, kFloats, out.steps() + first);

  const Vector per_step = hn::Div(hn::Set(kFloats, 1), steps);
  for (int key = 0; key < kKeyGroupSize; key += 4) {
    Ints levels[4];
    for (int j = 0; j < 4; ++j)
      levels[j] = round_product(hn::Load(kFloats, scores[key + j]), per_step);
    hn::Store(pack_bytes(levels), kInts, out.words(key) + first);
  }
}

/// Makes all groups' weights relative to the highest score of all.
void align_groups(PanelGroup weights, Strided<float> highests, int groups) {
  for (int first = 0; first < weights.width; first += kLanes) {
    Vector highest = hn::Load(kFloats, highests[0] + first);
    for (int group = 1; group < groups; ++group) {
      highest = hn::Max(highest, hn::Load(kFloats, highests[group] + first));
    }
    for (int group = 0; group < groups; ++group) {
      float* const steps = weights.next(group).steps() + first;
      const Vector below = hn::Sub(hn::Load(kFloats, highests[group] + first), highest);
      hn::Store(hn::Mul(hn::Load(kFloats, steps), power_of_two(kFloats, below)), kFloats, steps);
    }
  }
}

/// sums: [size + 1, queries], with the softmax's denominators last.
void write_outputs(Strided<const float> sums, int size, std::span<float* const> outs) {
  HWY_ALIGN float rows[kLanes * kMaxHeadSize];
  for (int query = 0; query < std::ssize(outs); ++query) {
    if (query % kLanes == 0) transpose(sums[0] + query, sums.stride, size, kLanes, rows, size);
    const float* const row = rows + query % kLanes * size;
    const float share = 1 / sums[size][query];
    for_each_vector(size, [&](auto tag, int i) HWY_ATTR {
      hn::StoreU(hn::Mul(hn::LoadU(tag, row + i), hn::Set(tag, share)), tag, outs[query] + i);
    });
  }
}

void attend_panel(const QueryPanel& panel, const RoundedHead& head, const Int8Kernel& kernel) {
  const int width = kernel.panel_width;
  // The queries lie far apart, so all are prefetched first to overlap their cache misses.
  for (const float* query : panel.queries) fetch(query, head.size);
  alignas(kCacheLine) std::uint8_t queries[(kMaxHeadSize + sizeof(float)) * kMaxPanelWidth];
  round_queries(panel, head, kernel.range, {queries, head.size, width});

  const PanelGroup weights{panel.scratch, kKeyGroupSize, width};
  const Strided<float> highests{reinterpret_cast<float*>(weights.next(head.groups()).bytes), width};
  alignas(kCacheLine) float sums[std::max(kKeyGroupSize, kMaxHeadSize + 1) * kMaxPanelWidth];
  for (int group = 0; group < head.groups(); ++group) {
    const std::ptrdiff_t key = group * kKeyGroupSize;
    const int present = std::min<int>(kKeyGroupSize, head.keys - key);
    for (std::size_t query = group; query < panel.outs.size(); query += head.groups()) {
      fetch(panel.outs[query], head.size);
    }
    kernel.multiply({.rows = present,
                     .groups = 1,
                     .group_size = head.size,
                     .levels = head.key_levels + key * head.size,
                     .level_stride = head.size,
                     .scales = head.key_scales + key,
                     .scale_stride = 0,
                     .panel = queries,
                     .prefetches_weights = false,
                     .sums = sums});
    std::fill(sums + present * width, sums + kKeyGroupSize * width,
              std::numeric_limits<float>::lowest());
    for (int first = 0; first < width; first += kLanes) {
      const Vector highest = highest_of_group({sums + first, width});
      hn::Store(highest, kFloats, highests[group] + first);
      if (kernel.range.is_narrow) {
        round_narrow_weights({sums + first, width}, highest, first, weights.next(group));
      } else {
        round_weights({sums + first, width}, highest, first, weights.next(group));
      }
    }
  }
  align_groups(weights, highests, head.groups());

  kernel.multiply({.rows = head.size + 1,
                   .groups = head.groups(),
                   .group_size = kKeyGroupSize,
                   .levels = head.value_levels,
                   .level_stride = head.padded_keys(),
                   .scales = head.value_scales,
                   .scale_stride = head.size + 1,
                   .panel = weights.bytes,
                   .prefetches_weights = false,
                   .sums = sums});
  write_outputs({sums, width}, head.size, panel.outs);
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(round_head);
HWY_EXPORT(attend_panel);

void round_head(const PagedStore& store, int head, std::span<const int> pages, QuantRange range,
                const RoundedHead& out) {
  HWY_DYNAMIC_DISPATCH(round_head)(store, head, pages, range, out);
}

void attend_panel(const QueryPanel& panel, const RoundedHead& head, const Int8Kernel& kernel) {
  HWY_DYNAMIC_DISPATCH(attend_panel)(panel, head, kernel);
}

}  // namespace stillframe::cpu
#endif
