#pragma once

#include <chrono>
#include <cstdint>

#include "engine/prompt_plan.h"

namespace stillframe {

/// The memory that a prompt's media holds at its peak: pictures, unpruned embeddings, and the
/// tower's workspace.
std::int64_t media_bytes(const PromptPlan& plan, int row_width);

/// Times a small product and a small attention on `platform`, and scales them to the prompt. It
/// needs no weights.
std::chrono::duration<double> estimate_first_token(const PromptPlan& plan, Platform& platform);

}  // namespace stillframe
