#pragma once

#include <chrono>

#include "engine/prompt/prompt_plan.h"

namespace stillframe {

/// Estimates the time to the first token without loading weights. It times a small matrix product
/// and a small attention on `platform`, and scales those speeds to the prompt's operation counts.
std::chrono::duration<double> estimate_first_token(const PromptPlan& plan, Platform& platform);

}  // namespace stillframe
