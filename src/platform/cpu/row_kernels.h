#pragma once

#include <hwy/base.h>

// Float kernels that work on one row at a time.

#include "platform/operations.h"

namespace stillframe::cpu {

void normalize_row(const float* x, int width, const NormOptions& options, float* out);

/// rotation: head_size / 2 cosines, then their sines.
void rotate_row(float* x, int width, const float* rotation, int head_size);

float squared_norm(std::span<const float> x);

/// What float16 cannot hold becomes a NaN, which no later step can take for a number.
void round_to_halves(const float* x, int count, hwy::float16_t* out);

}  // namespace stillframe::cpu
