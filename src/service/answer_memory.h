#pragma once

#include <span>

#include "base/memory_budget.h"
#include "base/numbers.h"
#include "engine/prompt/prompt_plan.h"
#include "openai/requests.h"

namespace stillframe::service {

/// The memory that a request may use without a lease. The memory plan counts it under `program`.
inline constexpr std::int64_t kRequestAllowance = 64 * kKibibyte;

/// Counts a request's answers against the memory for requests as they grow. An ordinary request
/// needs very little, but many choices with many log-probabilities could fill any machine.
class AnswerMemory {
 public:
  /// This and `add_token` refuse a request that has outgrown what is left.
  AnswerMemory(MemoryBudget& budget, const openai::ApiRequest& api,
               std::span<const PromptPlan> plans);

  void add_token();

  /// The scratch memory that writing the response as JSON takes.
  std::int64_t writing_bytes() const { return tokens_ * writing_per_token_; }

 private:
  void hold();

  std::int64_t capacity_;
  MemoryBudget::Lease lease_;
  std::int64_t prompt_bytes_ = 0;
  std::int64_t held_per_token_;
  std::int64_t writing_per_token_;
  std::int64_t tokens_ = 0;
};

}  // namespace stillframe::service
