#pragma once

#include <optional>
#include <random>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "engine/answer/logits.h"
#include "grammar/token_mask.h"
#include "stillframe/completion.h"
#include "text/tokenizer.h"

namespace stillframe {

/// Which tokens may be chosen. At least one must be left.
struct TokenFilter {
  std::span<const TokenId> barred{};
  const TokenMask* allowed = nullptr;  ///< A grammar's. Null allows all.
};

/// Chooses the tokens of one answer. It applies, in vLLM's order: logit biases, penalties,
/// temperature, min_p, top_k and top_p. The filter comes before the temperature.
class Sampler {
 public:
  /// The options must have been checked.
  explicit Sampler(const SamplingOptions& options, std::span<const TokenId> prompt = {});

  /// How many of the likeliest tokens nearly always decide the choice, or 0 if it takes the whole
  /// row, as nucleus sampling without top_k does.
  int candidates_needed(bool is_masked = false) const;

  /// Chooses from `logits.top()` if that provably gives the same token as the whole row would, and
  /// otherwise downloads the row.
  TokenId operator()(const Logits& logits, const TokenFilter& filter = {});
  TokenId operator()(std::span<const float> logits, const TokenFilter& filter = {});

 private:
  struct Scores;

  /// Overwrites the scores. Empty if a token that they leave out could affect the choice.
  std::optional<TokenId> choose(const Scores& scores, const TokenFilter& filter);
  void adjust(const Scores& scores, const TokenFilter& filter) const;
  std::optional<TokenId> draw(const Scores& scores, float highest);
  TokenId record(TokenId token);

  SamplingOptions options_;
  int candidates_needed_;
  std::mt19937_64 random_;
  std::unordered_set<TokenId> seen_;  // In the prompt or the answer, for the repetition penalty.
  std::unordered_map<TokenId, int> times_chosen_;
};

}  // namespace stillframe
