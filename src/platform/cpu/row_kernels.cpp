#include "platform/cpu/row_kernels.h"

#include <cmath>
#include <numeric>

#include "platform/host_platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/row_kernels.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

void normalize_row(const float* x, int width, const NormOptions& options, float* out) {
  const auto element = [&](auto tag, int i) HWY_ATTR { return hn::LoadU(tag, x + i); };
  const float mean = options.kind == NormKind::kLayer ? sum_along(width, element) / width : 0;
  const auto centred = [&](auto tag, int i)
                           HWY_ATTR { return hn::Sub(element(tag, i), hn::Set(tag, mean)); };
  const float squares = sum_along(
      width, [&](auto tag, int i) HWY_ATTR { return hn::Mul(centred(tag, i), centred(tag, i)); });
  const float scale = 1 / std::sqrt(squares / width + options.epsilon);

  const float* weight = host_row(options.weight, 0);
  const float* bias = options.bias ? host_row(options.bias, 0) : nullptr;
  for_each_vector(width, [&](auto tag, int i) HWY_ATTR {
    __builtin_prefetch(x + width + i, 0, 2);  // This is usually the next row.
    __builtin_prefetch(out + width + i, 0, 2);
    const auto unit = hn::Mul(centred(tag, i), hn::Set(tag, scale));
    const auto shift = bias ? hn::LoadU(tag, bias + i) : hn::Zero(tag);
    hn::StoreU(hn::MulAdd(unit, hn::LoadU(tag, weight + i), shift), tag, out + i);
  });
}

void rope_row(float* x, int width, const float* rotation, int head_size) {
  const int half = head_size / 2;
  for (float* head = x; head < x + width; head += head_size) {
    for_each_vector(half, [&](auto tag, int i) HWY_ATTR {
      const auto cosine = hn::LoadU(tag, rotation + i);
      const auto sine = hn::LoadU(tag, rotation + half + i);
      const auto a = hn::LoadU(tag, head + i);
      const auto b = hn::LoadU(tag, head + half + i);
      hn::StoreU(hn::NegMulAdd(b, sine, hn::Mul(a, cosine)), tag, head + i);
      hn::StoreU(hn::MulAdd(a, sine, hn::Mul(b, cosine)), tag, head + half + i);
    });
  }
}

void elementwise_row(std::span<const float> x, const ElementwiseOptions& options, const float* gate,
                     float* out) {
  for_each_vector(static_cast<int>(x.size()), [&](auto tag, int i) HWY_ATTR {
    auto value = hn::Mul(hn::LoadU(tag, &x[i]), hn::Set(tag, options.scale));
    // Not Min and Max, which could swallow a NaN.
    const auto low = hn::Set(tag, options.low);
    const auto high = hn::Set(tag, options.high);
    value =
        hn::IfThenElse(hn::Lt(value, low), low, hn::IfThenElse(hn::Gt(value, high), high, value));
    value = hn::Mul(activate(tag, options.activation, value), hn::Set(tag, options.gain));
    hn::StoreU(gate ? hn::Mul(value, hn::LoadU(tag, gate + i)) : value, tag, out + i);
  });
}

void add_scaled_row(std::span<const float> x, float weight, float* sums) {
  for_each_vector(static_cast<int>(x.size()), [&](auto tag, int i) HWY_ATTR {
    const auto term = hn::LoadU(tag, &x[i]);
    hn::StoreU(hn::MulAdd(term, hn::Set(tag, weight), hn::LoadU(tag, sums + i)), tag, sums + i);
  });
}

void round_to_halves(const float* x, int count, hwy::float16_t* out) {
  constexpr float kLargest = 65504;
  bool all_fit = true;
  for_each_vector(count, [&](auto tag, int i) HWY_ATTR {
    const hn::Rebind<hwy::float16_t, decltype(tag)> halves;
    const auto values = hn::LoadU(tag, x + i);
    all_fit &= hn::AllTrue(tag, hn::Le(hn::Abs(values), hn::Set(tag, kLargest)));
    hn::StoreU(hn::DemoteTo(halves, values), halves, out + i);
  });
  if (all_fit) return;
  constexpr std::uint16_t kNan = 0x7E00;
  for (int i = 0; i < count; ++i) {
    if (!(std::abs(x[i]) <= kLargest)) out[i] = std::bit_cast<hwy::float16_t>(kNan);
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(normalize_row);
HWY_EXPORT(rope_row);
HWY_EXPORT(elementwise_row);
HWY_EXPORT(add_scaled_row);
HWY_EXPORT(round_to_halves);

void elementwise_row(std::span<const float> x, const ElementwiseOptions& options, const float* gate,
                     float* out) {
  HWY_DYNAMIC_DISPATCH(elementwise_row)(x, options, gate, out);
}

void add_scaled_row(std::span<const float> x, float weight, float* sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled_row)(x, weight, sums);
}

void round_to_halves(const float* x, int count, hwy::float16_t* out) {
  HWY_DYNAMIC_DISPATCH(round_to_halves)(x, count, out);
}

void normalize_row(const float* x, int width, const NormOptions& options, float* out) {
  HWY_DYNAMIC_DISPATCH(normalize_row)(x, width, options, out);
}

float squared_norm(std::span<const float> x) {
  return std::transform_reduce(x.begin(), x.end(), x.begin(), 0.0F);
}

void rope_row(float* x, int width, const float* rotation, int head_size) {
  HWY_DYNAMIC_DISPATCH(rope_row)(x, width, rotation, head_size);
}

}  // namespace stillframe::cpu
#endif
