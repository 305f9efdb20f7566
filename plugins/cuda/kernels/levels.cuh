#pragma once

// Weights in 4 bits.

#include "kernels/kernels.h"
#include "kernels/runs.cuh"

namespace stillframe::cuda {

__device__ inline const std::uint8_t* levels_at(const WeightsView& weights, int output, int input) {
  return weights.levels + (std::int64_t{output} * weights.dense.columns + input) / 2;
}

__device__ inline float2 load_scale(const WeightsView& weights, int output, int input) {
  return load<float2>(weights.scales + std::int64_t{output} * weights.groups() +
                      input / weights.group_size);
}

/// The weights that 8 levels stand for, rounded to bfloat16.
__device__ inline uint4 run_of_levels(std::uint32_t levels, float2 scale) {
  return make_run(
      [&](int i) { return fmaf(static_cast<float>(levels >> (4 * i) & 15), scale.x, scale.y); });
}

}  // namespace stillframe::cuda
