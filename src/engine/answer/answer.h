#pragma once

#include <optional>
#include <span>

#include "engine/answer/constraint.h"
#include "engine/answer/prompt_lookup.h"
#include "engine/answer/sampler.h"
#include "engine/answer/stop_strings.h"
#include "engine/model.h"
#include "grammar/answer_parser.h"
#include "text/utf8.h"

namespace stillframe {

/// What one token adds to an answer.
struct AnswerStep {
  GeneratedToken token;
  std::string text;  ///< Valid UTF-8. Part of a character or of a stop string is held back.
  std::optional<FinishReason> finish_reason{};
  StopReason stop_reason{};
  std::string reasoning{};
  std::vector<ToolCallDelta> tool_calls{};
};

/// One sequence being generated: it samples each token, detokenizes it, takes the text apart into
/// reasoning, answer and tool calls, and checks for a stop.
class Answer {
 public:
  /// `grammar` is that of the syntax, or null if it needs none.
  Answer(const Model& model, const SamplingOptions& options, std::span<const TokenId> prompt,
         int max_tokens, const AnswerSyntax& syntax, const Grammar* grammar, int longest_draft = 0);

  /// Null without a grammar. It must be ready before each `extend`, and advanced after it.
  Constraint* constraint() { return constraint_ ? &*constraint_ : nullptr; }

  /// What to ask `StepLogits::assign` for, so that `extend` seldom needs a whole row of logits.
  int candidates_needed() const;

  /// A guess at the next tokens, which is valid until `extend`. The constraint must be ready.
  std::span<const TokenId> draft() const {
    return constraint_ ? constraint_->draft() : lookup_.draft();
  }

  /// Samples the next token.
  AnswerStep extend(Logits logits);

 private:
  TokenId sample(Logits logits, bool may_stop);
  bool is_shown(TokenId token, bool ends) const;
  GeneratedToken describe(TokenId token, Logits logits, float log_total) const;

  const Tokenizer& tokenizer_;
  SamplingOptions options_;
  int max_tokens_;
  std::vector<TokenId> ending_tokens_;  // The model's EOS tokens and the user's stop_token_ids.
  std::optional<Constraint> constraint_;
  PromptLookup lookup_;
  Sampler sampler_;
  bool has_markers_;
  bool names_its_tool_;
  AnswerParser parser_;
  Utf8Stream utf8_;
  StopStrings stop_strings_;
  int length_ = 0;
};

}  // namespace stillframe
