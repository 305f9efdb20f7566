#pragma once

#include <random>
#include <span>
#include <vector>

#include "stillframe/completion.h"
#include "text/tokenizer.h"

namespace stillframe {

/// The logarithm of the softmax's denominator: a logit less this is a log-probability. Refuses
/// logits that are not numbers, which would otherwise read as an answer.
float log_sum_exp(std::span<const float> logits);

/// The `count` highest first. Of equal ones, the lowest id comes first.
std::vector<TokenId> likeliest(std::span<const float> logits, int count);

class Sampler {
 public:
  explicit Sampler(const SamplingOptions& options);

  TokenId operator()(std::span<const float> logits);

 private:
  double temperature_;
  std::mt19937_64 random_;
};

}  // namespace stillframe
