#include "service/answer_memory.h"

#include "base/error.h"

namespace stillframe::service {
namespace {

// These are rough sizes, with room for the growth of vectors.
constexpr std::int64_t kTokenBytes = 64;
constexpr std::int64_t kLogprobBytes = 128;
constexpr std::int64_t kJsonLogprobBytes = 768;

}  // namespace

AnswerMemory::AnswerMemory(MemoryBudget& budget, const openai::ApiRequest& api,
                           std::span<const PromptPlan> plans)
    : capacity_(budget.capacity()), lease_(budget) {
  const std::int64_t entries = 1 + api.request.sampling.top_logprobs;
  held_per_token_ = kTokenBytes + entries * kLogprobBytes;
  writing_per_token_ = api.format.logprobs && !api.format.stream ? entries * kJsonLogprobBytes : 0;
  // Each choice holds a copy of its prompt. A single copy is negligible beside its KV cache.
  if (api.request.n * plans.size() == 1) return;
  for (const PromptPlan& plan : plans) prompt_bytes_ += kTokenBytes * plan.length * api.request.n;
  hold();
}

void AnswerMemory::add_token() {
  ++tokens_;
  hold();
}

void AnswerMemory::hold() {
  const std::int64_t bytes = prompt_bytes_ + tokens_ * held_per_token_ - kRequestAllowance;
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
