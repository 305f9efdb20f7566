#pragma once

#include <functional>
#include <vector>

#include "engine/answer/answer.h"
#include "engine/runner.h"

namespace stillframe {

/// `so_far` already includes the step.
using StepCallback =
    std::function<void(int choice, const AnswerStep& step, const Completion& so_far)>;

/// Takes each prompt all the way to `choices` answers, which share its media and its pages. With a
/// seed, a prompt's i-th is drawn with seed + i. Only a lone prompt may have media, and only its
/// first answer reports on that. Callbacks run on this thread, and an exception from one ends the
/// request. Any refusal comes before the first step.
std::vector<Completion> complete(Runner& runner, std::vector<PromptPlan> plans,
                                 const SamplingOptions& sampling, int choices,
                                 const RequestOptions& request, const StepCallback& on_step = {});

}  // namespace stillframe
