#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <limits>

#include "check.h"
#include "kernels/kernels.h"
#include "ptx.cuh"

namespace stillframe::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xffffffff;

/// The shared memory that a block gets by default, and the most that every supported card allows
/// (the limit of compute capabilities 8.6, 8.9 and 12.0).
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kMaxSharedBytes = 99 << 10;

struct Grid {
  std::int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

inline constexpr int kFlatBlock = 256;

/// A grid of at least `threads`, each of which gets its number from `flat_index`.
inline Grid flat_grid(std::int64_t threads) { return {ceil_div(threads, kFlatBlock), kFlatBlock}; }

__device__ inline int flat_index() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

__device__ inline float sum_over_warp(float value) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

/// Sums over a team of threads, which is one warp or the whole block. `sums` is shared memory with
/// room for each warp, and must not be used twice.
__device__ inline float sum_over_team(float value, int team, float* sums) {
  value = sum_over_warp(value);
  if (team == kWarp) return value;
  const int lane = threadIdx.x % kWarp;
  if (lane == 0) store(sums + threadIdx.x / kWarp, value);
  __syncthreads();
  return sum_over_warp(lane < team / kWarp ? load<float>(sums + lane) : 0.0F);
}

template <class... Parameters>
void launch(Queue queue, Grid grid, void (*kernel)(Parameters...), Parameters... arguments) {
  if (grid.blocks * grid.threads > std::numeric_limits<int>::max()) {
    throw std::runtime_error("a tensor is too large for one CUDA kernel");
  }
  if (grid.shared_bytes > kDefaultSharedBytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               grid.shared_bytes),
          "give a kernel its shared memory");
  }
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;

  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = queue.stream;
  config.attrs = &overlap;
  config.numAttrs = queue.overlaps_kernels ? 1 : 0;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

}  // namespace stillframe::cuda
