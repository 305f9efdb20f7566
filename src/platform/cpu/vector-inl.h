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
#include <numbers>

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

HWY_INLINE Vector load_floats(const float* x) { return hn::Load(kFloats, x); }
HWY_INLINE Vector load_floats(const hwy::float16_t* x) {
  const Vector floats = hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<hwy::float16_t, Floats>(), x));
  if constexpr (HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64) return floats;
  // Without F16C, Highway reads a NaN as 2^16 or more. Only such a number overflows here.
  return hn::MulAdd(hn::Mul(floats, hn::Set(kFloats, 0x1p112F)), hn::Zero(kFloats), floats);
}

/// Adding 1.5 * 2^23 rounds a number to an integer, and leaves that in the low bits.
constexpr float kRounder = 12582912;

/// 2^x for x up to 127. `fit` is a polynomial for 2^x on [-1/2, 1/2], highest power first. The
/// result is never below 2^-60, which is negligible in a softmax and keeps later products from
/// becoming subnormal, which is slow.
template <class Tag, std::size_t Terms>
HWY_INLINE hn::Vec<Tag> power_of_two(Tag tag, hn::Vec<Tag> x, const float (&fit)[Terms]) {
  const hn::RebindToSigned<Tag> ints;
  // The clamp must keep a NaN. Max is faster, but does so only on x86, with the NaN second.
  const auto least = hn::Set(tag, -60);
  x = HWY_TARGET <= HWY_SSE4 ? hn::Max(least, x) : hn::IfThenElse(hn::Lt(x, least), least, x);
  const auto shifted = hn::Add(x, hn::Set(tag, kRounder));
  const auto fraction = hn::Sub(x, hn::Sub(shifted, hn::Set(tag, kRounder)));
  auto power = hn::Set(tag, fit[0]);
  for (std::size_t i = 1; i < Terms; ++i) power = hn::MulAdd(power, fraction, hn::Set(tag, fit[i]));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(ints, shifted));
  return hn::BitCast(tag, hn::Add(hn::BitCast(ints, power), exponent));
}

/// 2^x with a relative error under 2e-7.
template <class Tag>
HWY_INLINE hn::Vec<Tag> power_of_two(Tag tag, hn::Vec<Tag> x) {
  return power_of_two(
      tag, x, {0.00132647271F, 0.00967151286F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F});
}

/// 2^x with a relative error under 0.002, which is enough for a result that is rounded to 8 bits.
HWY_INLINE Vector rough_power_of_two(Vector x) {
  constexpr float kFit[] = {0.2384289F, 0.7034480F, 1.0004431F};
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // AVX-512 has an instruction for the fraction and one for the power, which saves a third.
  x = hn::Max(hn::Set(kFloats, -60), x);
  const Vector fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)};
  const Vector slope = hn::MulAdd(hn::Set(kFloats, kFit[0]), fraction, hn::Set(kFloats, kFit[1]));
  const Vector power = hn::MulAdd(slope, fraction, hn::Set(kFloats, kFit[2]));
  return {_mm512_scalef_ps(power.raw, hn::Sub(x, fraction).raw)};
#else
  return power_of_two(kFloats, x, kFit);
#endif
}

/// x * sigmoid(slope * x)
template <class Tag>
HWY_INLINE hn::Vec<Tag> self_gated(Tag tag, hn::Vec<Tag> x, hn::Vec<Tag> slope) {
  const auto exponent = hn::Mul(hn::Mul(x, hn::Set(tag, -std::numbers::log2e_v<float>)), slope);
  const auto odds = power_of_two(tag, hn::Min(exponent, hn::Set(tag, 64)));
  return hn::Div(x, hn::Add(hn::Set(tag, 1), odds));
}

/// Rows of numbers, `stride` apart.
template <class Number>
struct Strided {
  Number* data;
  std::ptrdiff_t stride;

  Number* operator[](std::ptrdiff_t row) const { return data + row * stride; }
};

// The largest tile whose sums, one row of the right operand and a broadcast fit the registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes == 16 ? 4 : 2;

/// The microkernel: a tile of a matrix product whose sums are held in registers.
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
  template <class Number>
  HWY_INLINE void add_product(Strided<const float> left, const Number* const (&right)[Vectors],
                              std::ptrdiff_t right_stride, int depth) {
    add_product(left, right, right_stride, depth, [](int) {});
  }

  /// The same, with a call of at_row(k) for each row of the right operand.
  template <class Number, class AtRow>
  HWY_INLINE void add_product(Strided<const float> left, const Number* const (&right)[Vectors],
                              std::ptrdiff_t right_stride, int depth, const AtRow& at_row) {
    for (int k = 0; k < depth; ++k) {
      at_row(k);
      Vector columns[Vectors];
      for (int v = 0; v < Vectors; ++v) columns[v] = load_floats(right[v] + k * right_stride);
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
    [[clang::always_inline]] work(tile, row);  // Or else the sums would be kept in memory.
  }
  if constexpr (Rows > 1) for_each_tile<Vectors, Rows - 1>(row, end, work);
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
