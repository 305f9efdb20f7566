#pragma once

#include <hwy/base.h>

// Float kernels that work on one row at a time.

#include "platform/operations.h"

namespace stillframe::cpu {

void normalize_row(const float* x, int width, const NormOptions& options, float* out);

/// rotation: head_size / 2 cosines, then their sines.
void rotate_row(float* x, int width, const float* rotation, int head_size);

/// The sum of exp(x - highest). It is not finite if any of `x` is not.
double sum_exp(std::span<const float> x, float highest);

/// Turns each x into exp(slope * (x - highest)), or into 0 if that is under 2^-59.
void exponentiate(std::span<float> x, float highest, float slope);

/// What float16 cannot hold becomes a NaN, which no later step can take for a number.
void round_to_halves(const float* x, int count, hwy::float16_t* out);

}  // namespace stillframe::cpu
