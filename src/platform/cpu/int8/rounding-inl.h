// How a group's step and correction follow from its values, lane by lane. Highway compiles this
// file once for each instruction set.
#if defined(STILLFRAME_CPU_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STILLFRAME_CPU_ROUNDING_INL_H
#undef STILLFRAME_CPU_ROUNDING_INL_H
#else
#define STILLFRAME_CPU_ROUNDING_INL_H
#endif

#include <cmath>

#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

constexpr hn::RebindToSigned<Floats> kInts;
using Ints = hn::Vec<decltype(kInts)>;

/// The larger of two non-negative floats, compared as integers. That keeps their order and ranks a
/// NaN highest, so that a NaN reaches the group's step instead of being rounded away.
HWY_INLINE Vector larger(Vector a, Vector b) {
  return hn::BitCast(kFloats, hn::Max(hn::BitCast(kInts, a), hn::BitCast(kInts, b)));
}

/// The integer nearest to a * b, which is within ±2^22.
HWY_INLINE Ints round_product(Vector a, Vector b) {
  const Vector rounder = hn::Set(kFloats, kRounder);
  return hn::Sub(hn::BitCast(kInts, hn::MulAdd(a, b, rounder)), hn::BitCast(kInts, rounder));
}

/// Finds the finest step that keeps a group within a `QuantRange`.
class StepRule {
 public:
  StepRule(QuantRange range, int group_size)
      : per_magnitude_(1.0F / range.max),
        // Rounding moves each of a half's group_size / 2 levels by up to 1/2, which can lengthen it
        // by sqrt(group_size / 8). The 0.01 covers float32's own error.
        per_length_(range.is_narrow ? 1 / (kMaxHalfLength - std::sqrt(group_size / 8.0F) - 0.01F)
                                    : 0) {}

  /// From the group's largest magnitude, and the larger of its halves' sums of squares.
  HWY_INLINE Vector operator()(Vector magnitude, Vector squares) const {
    // With this least step, any value that gets a nonzero level has a square that does not
    // underflow.
    const Vector floor = hn::Set(kFloats, 1e-18F);
    // Even where the length sets no limit, a NaN in it must reach the step.
    const Vector length = per_length_ > 0 ? hn::Sqrt(squares) : squares;
    return larger(larger(hn::Mul(magnitude, hn::Set(kFloats, per_magnitude_)), floor),
                  hn::Abs(hn::Mul(length, hn::Set(kFloats, per_length_))));
  }

 private:
  float per_magnitude_;
  float per_length_;
};

/// `GroupScale::correction`, from the sums of the levels of each half. `zero_point` is the byte
/// that stands for 0 in the panel.
HWY_INLINE Ints correction_for(QuantRange range, int zero_point, Ints first, Ints second) {
  first = hn::Mul(first, hn::Set(kInts, range.bias - zero_point));
  second = hn::Mul(second, hn::Set(kInts, range.bias - zero_point));
  if (!range.is_narrow) return hn::Add(first, second);
  return hn::Or(hn::And(first, hn::Set(kInts, 0xFFFF)), hn::ShiftLeft<16>(second));
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
