#pragma once

#include <random>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "stillframe/completion.h"
#include "text/tokenizer.h"

namespace stillframe {

/// The logarithm of the softmax's denominator: a logit less this is a log-probability. Refuses
/// logits that are not numbers, which would otherwise read as an answer.
float log_sum_exp(std::span<const float> logits);

/// The `count` highest first. Of equal ones, the lowest id comes first.
std::vector<TokenId> likeliest(std::span<const float> logits, int count);

/// Refuses options that make no sense, naming the one at fault.
void check_sampling_options(const SamplingOptions& options, int vocabulary);

/// Chooses the tokens of one answer. In order: biases, penalties, temperature, min_p, top_k, top_p.
class Sampler {
 public:
  /// The options have been checked.
  explicit Sampler(const SamplingOptions& options, std::span<const TokenId> prompt = {});

  TokenId operator()(std::span<const float> logits, std::span<const TokenId> barred = {});

 private:
  void adjust(std::span<float> scores, std::span<const TokenId> barred) const;
  /// Overwrites the scores.
  TokenId draw(std::span<float> scores);

  SamplingOptions options_;
  std::mt19937_64 random_;
  std::unordered_set<TokenId> seen_;  // In the prompt or the answer.
  std::unordered_map<TokenId, int> times_chosen_;
};

}  // namespace stillframe
