#pragma once

#include <optional>
#include <random>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "engine/answer/logits.h"
#include "stillframe/completion.h"
#include "text/tokenizer.h"

namespace stillframe {

/// Chooses the tokens of one answer. It applies, in vLLM's order: logit biases, penalties,
/// temperature, min_p, top_k and top_p. `barred` tokens are never chosen.
class Sampler {
 public:
  /// The options must have been checked.
  explicit Sampler(const SamplingOptions& options, std::span<const TokenId> prompt = {});

  /// How many of the likeliest tokens nearly always decide the choice, or 0 if it takes the whole
  /// row, as nucleus sampling without top_k does.
  int candidates_needed() const { return candidates_needed_; }

  /// Chooses from `logits.top()` if that provably gives the same token as the whole row would, and
  /// otherwise downloads the row.
  TokenId operator()(const Logits& logits, std::span<const TokenId> barred = {});
  TokenId operator()(std::span<const float> logits, std::span<const TokenId> barred = {});

 private:
  struct Scores;

  /// Overwrites the scores. Empty if a token that they leave out could affect the choice.
  std::optional<TokenId> choose(const Scores& scores, std::span<const TokenId> barred);
  void adjust(const Scores& scores, std::span<const TokenId> barred) const;
  std::optional<TokenId> draw(const Scores& scores, float highest);
  TokenId record(TokenId token);

  SamplingOptions options_;
  int candidates_needed_;
  std::mt19937_64 random_;
  std::unordered_set<TokenId> seen_;  // In the prompt or the answer, for the repetition penalty.
  std::unordered_map<TokenId, int> times_chosen_;
};

}  // namespace stillframe
