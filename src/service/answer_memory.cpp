#include "service/answer_memory.h"

#include "base/error.h"

namespace stillframe::service {
namespace {

// Rough sizes, with room for the growth of vectors.
constexpr std::int64_t kRowBytes = 64;
constexpr std::int64_t kLogprobBytes = 128;
constexpr std::int64_t kJsonLogprobBytes = 768;

}  // namespace

AnswerMemory::AnswerMemory(MemoryBudget& budget, const openai::Request& request,
                           std::span<const PromptPlan> plans)
    : capacity_(budget.capacity()), lease_(budget) {
  const std::int64_t entries = 1 + request.sampling.top_logprobs;
  held_per_token_ = kRowBytes + entries * kLogprobBytes;
  writing_per_token_ =
      request.format.logprobs && !request.format.stream ? entries * kJsonLogprobBytes : 0;
  // Each choice has the rows of its prompt. A lone one's are small beside its KV pages.
  if (request.choices * plans.size() == 1) return;
  for (const PromptPlan& plan : plans) rows_bytes_ += kRowBytes * plan.rows * request.choices;
  hold();
}

void AnswerMemory::add_token() {
  ++tokens_;
  hold();
}

void AnswerMemory::hold() {
  const std::int64_t bytes = rows_bytes_ + tokens_ * held_per_token_ - kRequestAllowance;
  if (bytes > capacity_ || writing_bytes() > capacity_) {
    fail(
        {.kind = ErrorKind::kOutOfMemory,
         .cause = fmt::format("the answers outgrow the {} that there is for them",
                              format_bytes(capacity_)),
         .remedies = {
             {"lower", "n"}, {"lower", "max_tokens"}, {"lower", "top_logprobs"}, {"stream them"}}});
  }
  if (!lease_.try_grow_to(bytes)) {
    fail({.kind = ErrorKind::kBusy,
          .cause = "other requests fill the memory for answers",
          .remedies = {{"try again"}}});
  }
}

}  // namespace stillframe::service
