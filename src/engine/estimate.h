#pragma once

#include <chrono>

#include "engine/prompt/prompt_plan.h"

namespace stillframe {

/// Times a small product and a small attention on `platform`, and scales them to the prompt. It
/// needs no weights.
std::chrono::duration<double> estimate_first_token(const PromptPlan& plan, Platform& platform);

}  // namespace stillframe
