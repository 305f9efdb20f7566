#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/launch.cuh"

namespace stillframe::cuda {

/// A logit and its column: a token, or in a router an expert. Of equal logits the lower column
/// wins.
struct alignas(8) Ranked {
  int token = INT32_MAX;
  float logit = -INFINITY;

  __device__ bool beats(const Ranked& other) const {
    return logit > other.logit || (logit == other.logit && token < other.token);
  }
};

__device__ inline Ranked best_over_warp(Ranked own) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    const Ranked other{__shfl_xor_sync(kAllLanes, own.token, distance),
                       __shfl_xor_sync(kAllLanes, own.logit, distance)};
    if (other.beats(own)) own = other;
  }
  return own;
}

}  // namespace stillframe::cuda
