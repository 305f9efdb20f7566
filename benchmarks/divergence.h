#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "engine/answer/logits.h"

namespace stillframe {

/// Kullback-Leibler, over the whole vocabulary, in nats.
inline double divergence(std::span<const float> true_logits, std::span<const float> logits) {
  const double true_total = log_sum_exp(true_logits);
  const double total = log_sum_exp(logits);
  double sum = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    const double true_logprob = true_logits[i] - true_total;
    sum += std::exp(true_logprob) * (true_logprob - (logits[i] - total));
  }
  return sum;
}

/// The divergence at each token of a greedy answer. Each of the two generates up to so many tokens
/// with a `ChooseToken`, and `approximate` is led along the answer of `exact`.
template <class Exact, class Approximate>
std::vector<double> divergences(int max_tokens, std::span<const TokenId> stop_tokens,
                                const Exact& exact, const Approximate& approximate) {
  std::vector<std::vector<float>> true_logits;
  exact(max_tokens, [&](Logits step) -> std::optional<TokenId> {
    const std::span<const float> logits = step.all();
    true_logits.emplace_back(logits.begin(), logits.end());
    const TokenId token = likeliest(logits, 1).front();
    return std::ranges::count(stop_tokens, token) > 0 ? std::nullopt : std::optional(token);
  });
  std::vector<double> result;
  approximate(static_cast<int>(true_logits.size()), [&](Logits logits) {
    const std::vector<float>& truth = true_logits[result.size()];
    result.push_back(divergence(truth, logits.all()));
    return likeliest(truth, 1).front();
  });
  return result;
}

inline double mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace stillframe
