#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace stillframe::cuda {

/// Work is queued, so the status may also be that of an earlier kernel.
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA could not ") + action + ": " +
                           cudaGetErrorString(status));
}

}  // namespace stillframe::cuda
