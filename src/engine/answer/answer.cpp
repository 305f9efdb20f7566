#include "engine/answer/answer.h"

#include <algorithm>

namespace stillframe {

Answer::Answer(const Model& model, const SamplingOptions& options, std::span<const TokenId> prompt,
               int max_tokens)
    : tokenizer_(model.tokenizer),
      options_(options),
      max_tokens_(max_tokens),
      ending_tokens_(options.stop_token_ids),
      sampler_(options, prompt),
      stop_strings_(options.stop, options.include_stop_str_in_output) {
  if (!options.ignore_eos) std::ranges::copy(model.stop_tokens, std::back_inserter(ending_tokens_));
}

int Answer::candidates_needed() const {
  return std::max(sampler_.candidates_needed(), options_.top_logprobs);
}

AnswerStep Answer::extend(Logits logits) {
  const float log_total = logits.log_sum_exp();
  const bool may_stop = ++length_ > options_.min_tokens;
  const TokenId token = may_stop ? sampler_(logits) : sampler_(logits, ending_tokens_);
  AnswerStep step{describe(token, logits, log_total), {}};

  const bool ends = std::ranges::count(ending_tokens_, token) > 0;
  const bool is_last = ends || length_ == max_tokens_;
  const bool is_hidden = (ends && !options_.include_stop_str_in_output) ||
                         (options_.skip_special_tokens && tokenizer_.is_special(token));
  std::string text = is_hidden ? "" : utf8_.push(step.token.chosen.bytes);
  if (is_last) text += utf8_.flush();
  step.text = stop_strings_.push(text, may_stop);

  if (stop_strings_.match()) {
    step.finish_reason = FinishReason::kStop;
    step.stop_reason = *stop_strings_.match();
  } else if (is_last) {
    step.text += stop_strings_.flush();
    step.finish_reason = ends ? FinishReason::kStop : FinishReason::kLength;
    if (std::ranges::count(options_.stop_token_ids, token) > 0) step.stop_reason = token;
  }
  return step;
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
