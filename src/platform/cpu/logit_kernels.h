#pragma once

// Kernels over one row of logits. The sampler uses them too, whichever platform made the row.

#include <span>

#include "platform/operations.h"

namespace stillframe::cpu {

/// The maximum. It is undefined if any value is a NaN.
float highest_of(std::span<const float> x);

/// Not finite if any of `logits` is not.
float log_sum_exp(std::span<const float> logits);

/// Top-k: fills `top` with the likeliest tokens, in the order of `is_likelier`. It must not be
/// longer than `logits`, which must hold no NaN.
void find_top(std::span<const float> logits, std::span<TokenLogit> top);

/// `Platform::top_logits` for one row. Returns the log-sum-exp.
float top_logits(std::span<const float> logits, std::span<TokenLogit> top);

/// Turns each x into exp(slope * (x - highest)), or into 0 if that is under 2^-59.
void exponentiate(std::span<float> x, float highest, float slope);

}  // namespace stillframe::cpu
