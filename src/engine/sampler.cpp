#include "engine/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/indices.h"

namespace stillframe {

float log_sum_exp(std::span<const float> logits) {
  const float highest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - highest);
  if (!std::isfinite(sum)) fail("the model's output is not a number; its weights may be damaged");
  return highest + static_cast<float>(std::log(sum));
}

std::vector<TokenId> likeliest(std::span<const float> logits, int count) {
  if (count == 0) return {};
  std::vector<TokenId> tokens = indices_below(logits.size());
  const auto end = tokens.begin() + std::min<std::ptrdiff_t>(count, std::ssize(tokens));
  std::partial_sort(tokens.begin(), end, tokens.end(), [&](TokenId a, TokenId b) {
    return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
  });
  return {tokens.begin(), end};
}

Sampler::Sampler(const SamplingOptions& options)
    : temperature_(options.temperature),
      random_(options.seed ? *options.seed : std::random_device()()) {
  if (!(std::isfinite(temperature_) && temperature_ >= 0)) {
    fail("temperature: must be 0 or more, not {}", temperature_);
  }
}

TokenId Sampler::operator()(std::span<const float> logits) {
  const auto highest = std::ranges::max_element(logits);
  if (temperature_ == 0) return static_cast<TokenId>(highest - logits.begin());

  std::vector<double> weights(logits.size());
  std::ranges::transform(logits, weights.begin(),
                         [&](float logit) { return std::exp((logit - *highest) / temperature_); });
  return std::discrete_distribution<TokenId>(weights.begin(), weights.end())(random_);
}

}  // namespace stillframe
