// Activation functions. Highway compiles this file once for each instruction set.
#if defined(STILLFRAME_CPU_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef STILLFRAME_CPU_ACTIVATION_INL_H
#undef STILLFRAME_CPU_ACTIVATION_INL_H
#else
#define STILLFRAME_CPU_ACTIVATION_INL_H
#endif

#include <numbers>

#include "platform/cpu/vector-inl.h"
#include "platform/operations.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

template <class Tag>
HWY_INLINE hn::Vec<Tag> sigmoid(Tag tag, hn::Vec<Tag> x) {
  const auto exponent = hn::Mul(x, hn::Set(tag, -std::numbers::log2e_v<float>));
  const auto most = hn::Set(tag, 64);  // Compared like this, so that a NaN stays one.
  const auto odds = power_of_two(tag, hn::IfThenElse(hn::Gt(exponent, most), most, exponent));
  // The power of a NaN may be finite, so 0 * x brings it back.
  return hn::MulAdd(hn::Zero(tag), x, hn::Div(hn::Set(tag, 1), hn::Add(hn::Set(tag, 1), odds)));
}

/// x * Phi(x), with the normal tail from formula 26.2.17 of Abramowitz and Stegun: within 1e-7.
template <class Tag>
HWY_INLINE hn::Vec<Tag> gelu(Tag tag, hn::Vec<Tag> x) {
  const auto one = hn::Set(tag, 1);
  const auto t = hn::Div(one, hn::MulAdd(hn::Abs(x), hn::Set(tag, 0.2316419F), one));
  auto series = hn::Set(tag, 1.330274429F);
  for (const float coefficient : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F, 0.0F}) {
    series = hn::MulAdd(series, t, hn::Set(tag, coefficient));
  }
  const auto exponent = hn::Mul(hn::Mul(x, x), hn::Set(tag, -std::numbers::log2e_v<float> / 2));
  constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const auto tail = hn::Mul(hn::Mul(power_of_two(tag, exponent), hn::Set(tag, kPeak)), series);
  return hn::NegMulAdd(hn::Abs(x), tail, hn::ZeroIfNegative(x));
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> activate(Tag tag, Activation activation, hn::Vec<Tag> x) {
  // (1 + tanh u) / 2 is sigmoid 2u, and GELU's u is sqrt(2 / pi) (x + 0.044715 x^3).
  constexpr float kGeluSlope = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  switch (activation) {
    case Activation::kGeluTanh:
      return self_gated(tag, x,
                        hn::MulAdd(hn::Mul(x, x), hn::Set(tag, kGeluSlope * 0.044715F),
                                   hn::Set(tag, kGeluSlope)));
    case Activation::kGelu:
      return gelu(tag, x);
    case Activation::kQuickGelu:
      return self_gated(tag, x, hn::Set(tag, 1.702F));
    case Activation::kSilu:
      return self_gated(tag, x, hn::Set(tag, 1));
    case Activation::kReluSquared:
      return hn::Mul(hn::ZeroIfNegative(x), x);
    case Activation::kSigmoid:
      return sigmoid(tag, x);
    case Activation::kTanh:
      return hn::MulSub(sigmoid(tag, hn::Add(x, x)), hn::Set(tag, 2), hn::Set(tag, 1));
    case Activation::kNone:
      break;
  }
  return x;
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
