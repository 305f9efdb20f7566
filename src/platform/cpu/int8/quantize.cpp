#include "platform/cpu/int8/quantize.h"

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/int8/quantize.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

constexpr int kBlockVectors = kRotationSize / kLanes;
constexpr hn::RebindToSigned<Floats> kInts;

/// Applied before the butterflies. The size makes the whole a rotation. The signs are arbitrary:
/// without them, a block of similar values would gather in one coefficient.
constexpr auto kInputFactors = [] {
  constexpr std::uint64_t kSigns = 0x9E3779B97F4A7C15;
  std::array<float, kRotationSize> factors{};
  for (int i = 0; i < kRotationSize; ++i) factors[i] = kSigns >> i & 1 ? -0.125F : 0.125F;
  return factors;
}();

/// Turns each pair of lanes (a, b), `Distance` or more apart, into (a + b, a - b).
template <int Distance = 1>
HWY_INLINE Vector butterflies_within(Vector x) {
  if constexpr (Distance < kLanes) {
    const auto lanes = hn::Iota(kInts, 0);
    const auto distance = hn::Set(kInts, Distance);
    const auto partners = hn::IndicesFromVec(kFloats, hn::Xor(lanes, distance));
    const Vector signs = hn::IfThenElse(hn::RebindMask(kFloats, hn::TestBit(lanes, distance)),
                                        hn::Set(kFloats, -1), hn::Set(kFloats, 1));
    x = butterflies_within<2 * Distance>(hn::MulAdd(x, signs, hn::TableLookupLanes(x, partners)));
  }
  return x;
}

/// Rotates one block. Returns the bits of the largest magnitude in each lane. As integers they keep
/// their order, and a NaN ranks highest: it reaches the scale, and is not rounded away.
HWY_INLINE auto rotate_block(const float* x, float* out) {
  Vector block[kBlockVectors];
  for (int v = 0; v < kBlockVectors; ++v) {
    const Vector factors = hn::LoadU(kFloats, &kInputFactors[v * kLanes]);
    block[v] = butterflies_within(hn::Mul(hn::LoadU(kFloats, x + v * kLanes), factors));
  }
  for (int distance = 1; distance < kBlockVectors; distance *= 2) {
    for (int v = 0; v < kBlockVectors; ++v) {
      if (v & distance) continue;
      const Vector a = block[v];
      block[v] = hn::Add(a, block[v + distance]);
      block[v + distance] = hn::Sub(a, block[v + distance]);
    }
  }
  auto largest = hn::Zero(kInts);
  for (int v = 0; v < kBlockVectors; ++v) {
    hn::Store(block[v], kFloats, out + v * kLanes);
    largest = hn::Max(largest, hn::BitCast(kInts, hn::Abs(block[v])));
  }
  return largest;
}

HWY_INLINE GroupScale round_group(const float* x, int size, float step, std::int8_t* levels) {
  const hn::Rebind<std::int8_t, Floats> bytes;
  const Vector per_step = hn::Set(kFloats, 1 / step);
  auto sums = hn::Zero(kInts);
  for (int i = 0; i < size; i += kLanes) {
    const auto rounded = hn::NearestInt(hn::Mul(hn::Load(kFloats, x + i), per_step));
    hn::StoreU(hn::DemoteTo(bytes, rounded), bytes, levels + i);
    sums = hn::Add(sums, rounded);
  }
  const auto corrections = hn::Mul(hn::SumOfLanes(kInts, sums), hn::Set(kInts, -kWeightOffset));
  return {.step = step, .correction = hn::GetLane(corrections)};
}

void quantize_row(const float* x, int width, Grouping grouping, int max_level, std::int8_t* levels,
                  GroupScale* scales) {
  HWY_ALIGN float rotated[kMaxGroupSize];
  for (int group = 0; group < grouping.count; ++group) {
    const int start = group * grouping.size;
    auto largest = hn::Zero(kInts);
    for (int i = 0; i < grouping.size; i += kRotationSize) {
      const float* block = x + start + i;
      if (const int present = width - start - i; present < kRotationSize) {
        std::fill(std::copy_n(block, present, rotated + i), rotated + i + kRotationSize, 0.0F);
        block = rotated + i;
      }
      largest = hn::Max(largest, rotate_block(block, rotated + i));
    }
    const float magnitude = hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, largest)));
    // The floor keeps 1 / step finite for a group of zeros.
    const float step = std::max(magnitude / max_level, std::numeric_limits<float>::min());
    scales[group] = round_group(rotated, grouping.size, step, levels + start);
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(quantize_row);

void quantize_row(const float* x, int width, Grouping grouping, int max_level, std::int8_t* levels,
                  GroupScale* scales) {
  HWY_DYNAMIC_DISPATCH(quantize_row)(x, width, grouping, max_level, levels, scales);
}

}  // namespace stillframe::cpu
#endif
