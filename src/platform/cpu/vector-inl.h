// Building blocks of the float kernels. Highway compiles this file once for each instruction set.
#if defined(STILLFRAME_CPU_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STILLFRAME_CPU_VECTOR_INL_H
#undef STILLFRAME_CPU_VECTOR_INL_H
#else
#define STILLFRAME_CPU_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr int kLanes = hn::MaxLanes(kFloats);

/// Calls step(tag, i) along `count` floats: by whole vectors, and then by single lanes.
template <class Step>
HWY_INLINE void for_each_vector(int count, const Step& step) {
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) step(kFloats, i);
  for (; i < count; ++i) step(hn::CappedTag<float, 1>(), i);
}

HWY_INLINE float sum_of(Vector x) { return hn::GetLane(hn::SumOfLanes(kFloats, x)); }
HWY_INLINE float max_of(Vector x) { return hn::GetLane(hn::MaxOfLanes(kFloats, x)); }

/// The sum of term(tag, i) along `count` floats.
template <class Term>
HWY_INLINE float sum_along(int count, const Term& term) {
  Vector sums = hn::Zero(kFloats);
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) sums = hn::Add(sums, term(kFloats, i));
  float sum = sum_of(sums);
  for (; i < count; ++i) sum += hn::GetLane(term(hn::CappedTag<float, 1>(), i));
  return sum;
}

/// 2^x within 2e-7 of itself, for x up to 127. It stops falling at 2^-64, which is nothing beside
/// the terms it is added to and keeps products away from slow subnormal numbers.
template <class Tag>
HWY_INLINE hn::Vec<Tag> power_of_two(Tag tag, hn::Vec<Tag> x) {
  const hn::RebindToSigned<Tag> ints;
  x = hn::Max(hn::Set(tag, -64), x);  // In this order, x86 passes a NaN on.
  // Adding 1.5 * 2^23 rounds x to an integer, and leaves that in the low bits.
  const auto rounder = hn::Set(tag, 12582912.0F);
  const auto shifted = hn::Add(x, rounder);
  const auto fraction = hn::Sub(x, hn::Sub(shifted, rounder));
  // A minimax fit on [-1/2, 1/2].
  auto power = hn::Set(tag, 0.00132647271F);
  power = hn::MulAdd(power, fraction, hn::Set(tag, 0.00967151286F));
  power = hn::MulAdd(power, fraction, hn::Set(tag, 0.0555073375F));
  power = hn::MulAdd(power, fraction, hn::Set(tag, 0.240222421F));
  power = hn::MulAdd(power, fraction, hn::Set(tag, 0.693146978F));
  power = hn::MulAdd(power, fraction, hn::Set(tag, 1));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(ints, shifted));
  return hn::BitCast(tag, hn::Add(hn::BitCast(ints, power), exponent));
}

/// Rows of floats, `stride` apart.
template <class Float>
struct Strided {
  Float* data;
  std::ptrdiff_t stride;

  Float* operator[](std::ptrdiff_t row) const { return data + row * stride; }
};

// The largest tile whose sums, one row of the right operand and a broadcast fit the registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes == 16 ? 4 : 2;

/// A piece of a matrix product that is held in registers.
template <int Rows, int Vectors>
struct Tile {
  Vector sums[Rows][Vectors];

  HWY_INLINE void clear() {
    for (auto& row : sums) {
      for (Vector& sum : row) sum = hn::Zero(kFloats);
    }
  }

  HWY_INLINE void load(Strided<float> from) {
    for (int r = 0; r < Rows; ++r) {
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Load(kFloats, from[r] + v * kLanes);
    }
  }

  HWY_INLINE void store(Strided<float> to) const {
    for (int r = 0; r < Rows; ++r) {
      for (int v = 0; v < Vectors; ++v) hn::Store(sums[r][v], kFloats, to[r] + v * kLanes);
    }
  }

  /// Adds left [Rows, depth] times right [depth, Vectors * kLanes]. Each vector of the right
  /// operand has its own address, as the vectors may lie in different pages.
  HWY_INLINE void add_product(Strided<const float> left, const float* const (&right)[Vectors],
                              std::ptrdiff_t right_stride, int depth) {
    for (int k = 0; k < depth; ++k) {
      Vector columns[Vectors];
      for (int v = 0; v < Vectors; ++v) columns[v] = hn::Load(kFloats, right[v] + k * right_stride);
      for (int r = 0; r < Rows; ++r) {
        const Vector factor = hn::Set(kFloats, left[r][k]);
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, columns[v], sums[r][v]);
      }
    }
  }
};

/// Covers rows [row, end) with tiles, calling work(tile, its first row) for each.
template <int Vectors, int Rows = kTileRows, class Work>
HWY_INLINE void for_each_tile(int row, int end, const Work& work) {
  for (; row + Rows <= end; row += Rows) {
    Tile<Rows, Vectors> tile;
    work(tile, row);
  }
  if constexpr (Rows > 1) for_each_tile<Vectors, Rows - 1>(row, end, work);
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
