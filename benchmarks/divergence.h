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

using AnswerLogits = std::vector<std::vector<float>>;

/// The logits at each token of a greedy answer. `generate` makes up to so many tokens with a
/// `ChooseToken`.
template <class Generate>
AnswerLogits greedy_answer(int max_tokens, std::span<const TokenId> stop_tokens,
                           const Generate& generate) {
  AnswerLogits answer;
  generate(max_tokens, [&](Logits step) -> std::optional<TokenId> {
    const std::span<const float> logits = step.all();
    answer.emplace_back(logits.begin(), logits.end());
    const TokenId token = likeliest(logits, 1).front();
    return std::ranges::count(stop_tokens, token) > 0 ? std::nullopt : std::optional(token);
  });
  return answer;
}

/// The divergence at each token, as `generate` is led along the exact answer.
template <class Generate>
std::vector<double> divergences(const AnswerLogits& exact, const Generate& generate) {
  std::vector<double> result;
  generate(static_cast<int>(exact.size()), [&](Logits logits) {
    const std::vector<float>& truth = exact[result.size()];
    result.push_back(divergence(truth, logits.all()));
    return likeliest(truth, 1).front();
  });
  return result;
}

template <class Exact, class Approximate>
std::vector<double> divergences(int max_tokens, std::span<const TokenId> stop_tokens,
                                const Exact& exact, const Approximate& approximate) {
  return divergences(greedy_answer(max_tokens, stop_tokens, exact), approximate);
}

inline double mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace stillframe
