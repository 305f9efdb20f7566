#pragma once

#include <optional>
#include <span>

#include "engine/answer/sampler.h"
#include "engine/answer/stop_strings.h"
#include "engine/model.h"
#include "text/utf8.h"

namespace stillframe {

/// What one token adds to an answer.
struct AnswerStep {
  GeneratedToken token;
  std::string text;  ///< Valid UTF-8. Part of a character or of a stop string is held back.
  std::optional<FinishReason> finish_reason{};
  StopReason stop_reason{};
};

/// One sequence being generated: it samples each token, detokenizes it, and checks for a stop.
class Answer {
 public:
  Answer(const Model& model, const SamplingOptions& options, std::span<const TokenId> prompt,
         int max_tokens);

  /// What to ask `StepLogits::assign` for, so that `extend` seldom needs a whole row of logits.
  int candidates_needed() const;

  /// Samples the next token.
  AnswerStep extend(Logits logits);

 private:
  GeneratedToken describe(TokenId token, Logits logits, float log_total) const;

  const Tokenizer& tokenizer_;
  SamplingOptions options_;
  int max_tokens_;
  std::vector<TokenId> ending_tokens_;  // The model's EOS tokens and the user's stop_token_ids.
  Sampler sampler_;
  Utf8Stream utf8_;
  StopStrings stop_strings_;
  int length_ = 0;
};

}  // namespace stillframe
