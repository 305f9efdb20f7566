#include "platform/cpu/int8/quantize.h"

#include <algorithm>
#include <numeric>

#include "platform/cpu/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/int8/quantize.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/int8/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

constexpr int kFloatsAhead = 1024;  // The hardware prefetcher stops at the end of a page.
constexpr int kBlockVectors = kRotationSize / kLanes;

/// Exchanges each lane with the one `Distance` away.
template <int Distance, class Lanes>
HWY_INLINE Lanes exchange(Lanes x) {
  if constexpr (Distance == 1) {
    return hn::Shuffle2301(x);
  } else if constexpr (Distance == 2) {
    return hn::Shuffle1032(x);
  } else {
    const auto partners = hn::Xor(hn::Iota(kInts, 0), hn::Set(kInts, Distance));
    return hn::TableLookupLanes(x, hn::IndicesFromVec(hn::DFromV<Lanes>(), partners));
  }
}

/// Gives each lane the sum over its half: lanes 0 and 1 of every four, or lanes 2 and 3.
template <int Distance = 1, class Lanes>
HWY_INLINE Lanes sum_halves(Lanes x) {
  if constexpr (Distance < kLanes) {
    x = sum_halves < Distance == 1 ? 4 : 2 * Distance > (hn::Add(x, exchange<Distance>(x)));
  }
  return x;
}

/// Turns each pair of lanes (a, b), `Distance` or more apart, into (a + b, a - b).
template <int Distance = 1>
HWY_INLINE Vector butterflies_within(Vector x) {
  if constexpr (Distance < kLanes) {
    const auto is_second = hn::TestBit(hn::Iota(kInts, 0), hn::Set(kInts, Distance));
    const Vector signs = hn::IfThenElse(hn::RebindMask(kFloats, is_second), hn::Set(kFloats, -1),
                                        hn::Set(kFloats, 1));
    x = butterflies_within<2 * Distance>(hn::MulAdd(x, signs, exchange<Distance>(x)));
  }
  return x;
}

/// The fast Walsh-Hadamard transform of the block of row `x` that begins at `start`.
HWY_INLINE void rotate_block(const float* x, int start, const RowFormat& format, float* out) {
  const float* values = x + start;
  fetch(values + kFloatsAhead, kRotationSize);
  if (const int present = format.width - start; present < kRotationSize) {
    std::fill_n(out, kRotationSize, 0.0F);
    if (present > 0) std::copy_n(values, present, out);
    values = out;
  }
  Vector block[kBlockVectors];
  for (int v = 0; v < kBlockVectors; ++v) {
    const Vector factors = hn::LoadU(kFloats, format.factors + start + v * kLanes);
    block[v] = butterflies_within(hn::Mul(hn::LoadU(kFloats, values + v * kLanes), factors));
  }
  for (int distance = 1; distance < kBlockVectors; distance *= 2) {
    for (int v = 0; v < kBlockVectors; ++v) {
      if (v & distance) continue;
      const Vector a = block[v];
      block[v] = hn::Add(a, block[v + distance]);
      block[v + distance] = hn::Sub(a, block[v + distance]);
    }
  }
  for (int v = 0; v < kBlockVectors; ++v) hn::Store(block[v], kFloats, out + v * kLanes);
}

HWY_INLINE float step_of_group(const float* x, int size, const StepRule& rule) {
  Vector magnitude = hn::Zero(kFloats);
  Vector squares[2] = {magnitude, magnitude};  // Two accumulators hide the FMA's latency.
  for (int i = 0; i < size; i += 2 * kLanes) {
    for (int v = 0; v < 2; ++v) {
      const Vector values = hn::Load(kFloats, x + i + v * kLanes);
      magnitude = larger(magnitude, hn::Abs(values));
      squares[v] = hn::MulAdd(values, values, squares[v]);
    }
  }
  const Vector steps = rule(magnitude, sum_halves(hn::Add(squares[0], squares[1])));
  return hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, hn::BitCast(kInts, steps))));
}

/// Returns the group's correction.
HWY_INLINE std::int32_t round_group(const float* x, float step, const RowFormat& format,
                                    std::int8_t* levels) {
  const hn::Rebind<std::int8_t, Floats> bytes;
  const Vector per_step = hn::Set(kFloats, 1 / step);
  const int size = format.grouping.size;
  Ints sums = hn::Zero(kInts);
  for (int i = 0; i < size; i += kLanes) {
    const Ints rounded = round_product(hn::Load(kFloats, x + i), per_step);
    hn::StoreU(hn::DemoteTo(bytes, rounded), bytes, levels + i);
    sums = hn::Add(sums, rounded);
  }
  sums = sum_halves(sums);
  return hn::GetLane(correction_for(format.range, format.range.max, sums, exchange<2>(sums)));
}

void quantize_row(const float* x, const RowFormat& format, std::int8_t* levels, GroupScale* scales,
                  std::ptrdiff_t scale_stride) {
  const auto [count, size] = format.grouping;
  const StepRule rule(format.range, size);
  // Each pass covers several groups, so that the long dependency chains of their steps overlap.
  const int whole_blocks = std::lcm(size, kRotationSize);
  const int batch = kMaxGroupSize / whole_blocks * whole_blocks / size;
  HWY_ALIGN float rotated[kMaxGroupSize];
  for (int first = 0; first < count; first += batch) {
    const int end = std::min(count, first + batch);
    for (int i = 0; i < (end - first) * size; i += kRotationSize) {
      rotate_block(x, first * size + i, format, rotated + i);
    }
    for (int group = first; group < end; ++group) {
      scales[group * scale_stride].step =
          step_of_group(rotated + (group - first) * size, size, rule);
    }
    for (int group = first; group < end; ++group) {
      GroupScale& scale = scales[group * scale_stride];
      scale.correction =
          round_group(rotated + (group - first) * size, scale.step, format, levels + group * size);
    }
  }
}

void quantize_blocks(std::span<const float> x, std::span<const int> order, std::int8_t* levels,
                     BlockScale* scales) {
  const hn::Rebind<std::int8_t, Floats> bytes;
  const StepRule rule({.max = 127, .is_narrow = false}, kInt4BlockSize);
  for (std::size_t first = 0; first < x.size(); first += kInt4BlockSize) {
    HWY_ALIGN float block[kInt4BlockSize];
    if (order.empty()) {
      std::copy_n(&x[first], kInt4BlockSize, block);
    } else {
      for (int i = 0; i < kInt4BlockSize; ++i) block[i] = x[order[first + i]];
    }
    const float step = step_of_group(block, kInt4BlockSize, rule);
    const Vector per_step = hn::Set(kFloats, 1 / step);
    Ints sums = hn::Zero(kInts);
    for (int i = 0; i < kInt4BlockSize; i += kLanes) {
      const Ints rounded = round_product(hn::Load(kFloats, block + i), per_step);
      hn::StoreU(hn::DemoteTo(bytes, rounded), bytes, levels + first + i);
      sums = hn::Add(sums, rounded);
    }
    *scales++ = {step, step * sum_of(hn::ConvertTo(kFloats, sums))};
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(quantize_row);
HWY_EXPORT(quantize_blocks);

void quantize_blocks(std::span<const float> x, std::span<const int> order, std::int8_t* levels,
                     BlockScale* scales) {
  HWY_DYNAMIC_DISPATCH(quantize_blocks)(x, order, levels, scales);
}

void quantize_row(const float* x, const RowFormat& format, std::int8_t* levels, GroupScale* scales,
                  std::ptrdiff_t scale_stride) {
  HWY_DYNAMIC_DISPATCH(quantize_row)(x, format, levels, scales, scale_stride);
}

}  // namespace stillframe::cpu
#endif
