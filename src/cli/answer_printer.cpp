#include "cli/answer_printer.h"

#include <fmt/format.h>

#include <algorithm>

namespace stillframe::cli {

void AnswerPrinter::print(const Delta& delta) {
  reasoning_ += delta.reasoning;
  if (!reasoning_.empty() && (!delta.text.empty() || delta.finish_reason)) reasoning_ += '\n';
  for (std::size_t end = 0; (end = reasoning_.find('\n')) != std::string::npos;) {
    console_.note("> " + reasoning_.substr(0, end));
    reasoning_.erase(0, end + 1);
  }
  std::string_view text = delta.text;
  if (!has_started_) text.remove_prefix(std::min(text.find_first_not_of(" \n"), text.size()));
  if (text.empty()) return;
  has_started_ = true;
  console_.print(text);
}

std::string why_cut_short(const Completion& completion, const SamplingOptions& sampling) {
  const bool is_at_flag = std::ssize(completion.tokens) == sampling.max_tokens;
  // A small model that always takes its likeliest token tends to repeat itself inside a string.
  const bool may_loop = sampling.structured_outputs.json && sampling.frequency_penalty == 0;
  return fmt::format("the answer was cut short by {}{}",
                     is_at_flag ? "--max-tokens" : "the end of the context",
                     may_loop ? "; if the model repeats itself, try --frequency-penalty 0.5" : "");
}

}  // namespace stillframe::cli
