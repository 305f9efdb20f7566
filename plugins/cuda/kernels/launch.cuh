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

/// What a block gets without asking, and the most that every supported card gives (8.6, 8.9, 12.0).
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kMaxSharedBytes = 99 << 10;

struct Grid {
  std::int64_t blocks;
  int threads;
  int shared_bytes = 0;
};

inline constexpr int kFlatBlock = 256;

/// At least `threads`, which know themselves by `flat_index`.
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
