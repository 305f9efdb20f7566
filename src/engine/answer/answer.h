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
  std::string text;  ///< Valid UTF-8. It may lag behind the tokens, until the last step.
  std::optional<FinishReason> finish_reason{};
  StopReason stop_reason{};
};

/// Grows an answer from the decoder's logits, a token at a time.
class Answer {
 public:
  Answer(const Model& model, const SamplingOptions& options, std::span<const TokenId> prompt,
         int max_tokens);

  AnswerStep extend(std::span<const float> logits);

 private:
  GeneratedToken describe(TokenId token, std::span<const float> logits, float log_total) const;

  const Tokenizer& tokenizer_;
  SamplingOptions options_;
  int max_tokens_;
  std::vector<TokenId> ending_tokens_;  // The model's and the user's.
  Sampler sampler_;
  Utf8Stream utf8_;
  StopStrings stop_strings_;
  int length_ = 0;
};

}  // namespace stillframe
