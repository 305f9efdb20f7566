#include "platform/cpu/logit_kernels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/logit_kernels.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

float highest_of(std::span<const float> x) {
  Vector lanes = hn::Set(kFloats, -std::numeric_limits<float>::infinity());
  std::size_t i = 0;
  for (; i + 2 * kLanes <= x.size(); i += 2 * kLanes) {
    lanes = hn::Max(lanes, hn::Max(hn::LoadU(kFloats, &x[i]), hn::LoadU(kFloats, &x[i + kLanes])));
  }
  float highest = max_of(lanes);
  for (; i < x.size(); ++i) highest = std::max(highest, x[i]);
  return highest;
}

float log_sum_exp(std::span<const float> x) {
  // Runs are summed in float and their sums in double. In one float sum, a large term would swallow
  // all the small ones after it.
  constexpr std::size_t kRun = 512;
  const float highest = HWY_NAMESPACE::highest_of(x);
  double sum = 0;
  for (std::size_t first = 0; first < x.size(); first += kRun) {
    sum += sum_along(
        static_cast<int>(std::min(kRun, x.size() - first)), [&](auto tag, int i) HWY_ATTR {
          const auto below = hn::Sub(hn::LoadU(tag, &x[first + i]), hn::Set(tag, highest));
          const auto power =
              power_of_two(tag, hn::Mul(below, hn::Set(tag, std::numbers::log2e_v<float>)));
          // Adding 0 * below turns the term into a NaN if the logit is not finite.
          return hn::MulAdd(below, hn::Zero(tag), power);
        });
  }
  return highest + static_cast<float>(std::log(sum));
}

void find_top(std::span<const float> logits, std::span<TokenLogit> top) {
  if (top.empty()) return;
  // `top` is a heap with the least likely token in front. Nearly every vector of logits loses to
  // that token as a whole, in one comparison.
  const int count = static_cast<int>(top.size());
  const int vocabulary = static_cast<int>(logits.size());
  for (int token = 0; token < count; ++token) top[token] = {token, logits[token]};
  std::ranges::make_heap(top, is_likelier);
  for (int first = count; first < vocabulary; first += kLanes) {
    const int end = std::min(first + kLanes, vocabulary);
    if (end - first == kLanes && hn::AllFalse(kFloats, hn::Gt(hn::LoadU(kFloats, &logits[first]),
                                                              hn::Set(kFloats, top[0].logit)))) {
      continue;
    }
    for (int token = first; token < end; ++token) {
      if (logits[token] <= top[0].logit) continue;
      std::ranges::pop_heap(top, is_likelier);
      top.back() = {token, logits[token]};
      std::ranges::push_heap(top, is_likelier);
    }
  }
  std::ranges::sort_heap(top, is_likelier);
}

void exponentiate(std::span<float> x, float highest, float slope) {
  for_each_vector(static_cast<int>(x.size()), [&](auto tag, int i) HWY_ATTR {
    const auto below = hn::Sub(hn::LoadU(tag, &x[i]), hn::Set(tag, highest));
    const auto octaves = hn::Mul(below, hn::Set(tag, slope * std::numbers::log2e_v<float>));
    hn::StoreU(hn::IfThenElseZero(hn::Gt(octaves, hn::Set(tag, -59)), power_of_two(tag, octaves)),
               tag, &x[i]);
  });
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(highest_of);
HWY_EXPORT(log_sum_exp);
HWY_EXPORT(find_top);
HWY_EXPORT(exponentiate);

float highest_of(std::span<const float> x) { return HWY_DYNAMIC_DISPATCH(highest_of)(x); }

float log_sum_exp(std::span<const float> logits) {
  return HWY_DYNAMIC_DISPATCH(log_sum_exp)(logits);
}

void find_top(std::span<const float> logits, std::span<TokenLogit> top) {
  HWY_DYNAMIC_DISPATCH(find_top)(logits, top);
}

float top_logits(std::span<const float> logits, std::span<TokenLogit> top) {
  const float total = log_sum_exp(logits);
  if (std::isfinite(total)) find_top(logits, top);
  return total;
}

void exponentiate(std::span<float> x, float highest, float slope) {
  HWY_DYNAMIC_DISPATCH(exponentiate)(x, highest, slope);
}

}  // namespace stillframe::cpu
#endif
