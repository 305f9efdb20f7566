#include "engine/answer/answer.h"

#include <algorithm>

namespace stillframe {

Answer::Answer(const Model& model, const SamplingOptions& options, std::span<const TokenId> prompt,
               int max_tokens, const AnswerSyntax& syntax, const Grammar* grammar,
               int longest_draft)
    : tokenizer_(model.tokenizer),
      options_(options),
      max_tokens_(max_tokens),
      ending_tokens_(options.stop_token_ids),
      lookup_(prompt, longest_draft),
      sampler_(options, prompt),
      has_markers_(grammar != nullptr || syntax.reasoning != AnswerSyntax::Reasoning::kNone),
      names_its_tool_(!syntax.tool_choice.name.empty()),
      parser_(syntax),
      stop_strings_(syntax.has_free_text() ? options.stop : std::vector<std::string>(),
                    options.include_stop_str_in_output) {
  if (grammar || !options.ignore_eos) {
    std::ranges::copy(model.stop_tokens, std::back_inserter(ending_tokens_));
  }
  if (grammar) constraint_.emplace(*grammar, tokenizer_, ending_tokens_, longest_draft);
}

int Answer::candidates_needed() const {
  return std::max(sampler_.candidates_needed(constraint_.has_value()), options_.top_logprobs);
}

AnswerStep Answer::extend(Logits logits) {
  const float log_total = logits.log_sum_exp();
  const bool may_stop = ++length_ > options_.min_tokens;
  const TokenId token = sample(logits, may_stop);
  lookup_.append(token);
  AnswerStep step{describe(token, logits, log_total), {}};

  const bool ends = std::ranges::count(ending_tokens_, token) > 0;
  const bool is_last = ends || length_ == max_tokens_;
  std::string text = is_shown(token, ends) ? utf8_.push(step.token.chosen.bytes) : "";
  if (is_last) text += utf8_.flush();
  AnswerParts parts = parser_.push(text, is_last);
  step.reasoning = std::move(parts.reasoning);
  step.text = stop_strings_.push(parts.text, may_stop);

  if (stop_strings_.match()) {
    step.finish_reason = FinishReason::kStop;
    step.stop_reason = *stop_strings_.match();
    return step;
  }
  step.tool_calls = std::move(parts.tool_calls);
  if (is_last || parser_.has_tool_calls()) step.text += stop_strings_.flush();
  if (is_last) {
    using enum FinishReason;
    const bool has_chosen_calls = parser_.has_tool_calls() && !names_its_tool_;
    step.finish_reason = !ends ? kLength : has_chosen_calls ? kToolCalls : kStop;
    if (std::ranges::count(options_.stop_token_ids, token) > 0) step.stop_reason = token;
  }
  return step;
}

TokenId Answer::sample(Logits logits, bool may_stop) {
  if (!constraint_) return may_stop ? sampler_(logits) : sampler_(logits, {ending_tokens_});
  // Where the grammar has nothing more to say, it ends the answer whatever the options are.
  const auto& [mask, can_go_on] = constraint_->choices();
  const bool goes_on = (!may_stop || options_.ignore_eos) && can_go_on;
  const TokenId token = sampler_(logits, {goes_on ? ending_tokens_ : std::span<TokenId>(), &mask});
  constraint_->take(token);
  return token;
}

bool Answer::is_shown(TokenId token, bool ends) const {
  if (ends && (constraint_ || !options_.include_stop_str_in_output)) return false;
  return !options_.skip_special_tokens || !tokenizer_.is_special(token) ||
         (has_markers_ && is_answer_marker(tokenizer_.bytes(token)));
}

GeneratedToken Answer::describe(TokenId token, Logits logits, float log_total) const {
  const auto logprob_of = [&](TokenLogit entry) {
    return TokenLogprob{entry.token, std::string(tokenizer_.bytes(entry.token)),
                        entry.logit - log_total};
  };
  GeneratedToken described{logprob_of({token, logits.of(token)}), {}};
  for (const TokenLogit other : logits.likeliest(options_.top_logprobs)) {
    described.top.push_back(logprob_of(other));
  }
  return described;
}

}  // namespace stillframe
