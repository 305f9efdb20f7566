#include "engine/answer.h"

#include <algorithm>

namespace stillframe {

Answer::Answer(const Model& model, const SamplingOptions& options,
               std::function<void(std::string_view)> on_text)
    : model_(model),
      top_logprobs_(options.top_logprobs),
      sampler_(options),
      on_text_(std::move(on_text)) {
  if (top_logprobs_ < 0) fail("top_logprobs: must be 0 or more, not {}", top_logprobs_);
}

std::optional<TokenId> Answer::extend(std::span<const float> logits) {
  const float log_total = log_sum_exp(logits);
  const auto describe = [&](TokenId token) {
    return TokenLogprob{token, std::string(model_.tokenizer.bytes(token)),
                        logits[token] - log_total};
  };
  const TokenId token = sampler_(logits);
  GeneratedToken& step = tokens_.emplace_back(GeneratedToken{describe(token), {}});
  for (const TokenId other : likeliest(logits, top_logprobs_)) step.top.push_back(describe(other));

  stopped_ = std::ranges::find(model_.stop_tokens, token) != model_.stop_tokens.end();
  if (stopped_) return std::nullopt;
  if (!model_.tokenizer.is_special(token)) write(utf8_.push(step.chosen.bytes));
  return token;
}

void Answer::finish(Completion& completion) && {
  write(utf8_.flush());
  completion.text = std::move(text_);
  completion.tokens = std::move(tokens_);
  completion.finish_reason = stopped_ ? FinishReason::kStop : FinishReason::kLength;
}

void Answer::write(const std::string& text) {
  text_ += text;
  if (on_text_ && !text.empty()) on_text_(text);
}

}  // namespace stillframe
