#pragma once

#include <hwy/base.h>

// Float kernels that work on one row at a time.

#include "platform/operations.h"

namespace stillframe::cpu {

void normalize_row(const float* x, int width, const NormOptions& options, float* out);

/// rotation: head_size / 2 cosines, then their sines.
void rope_row(float* x, int width, const float* rotation, int head_size);

float squared_norm(std::span<const float> x);

/// Converts to float16. A value that overflows becomes a NaN, so that the request fails: clamping
/// it would silently change the answer.
void round_to_halves(const float* x, int count, hwy::float16_t* out);

/// `gate` is the row of `options.gate`, or null.
void elementwise_row(std::span<const float> x, const ElementwiseOptions& options, const float* gate,
                     float* out);

/// sums += weight * x
void add_scaled_row(std::span<const float> x, float weight, float* sums);

}  // namespace stillframe::cpu
