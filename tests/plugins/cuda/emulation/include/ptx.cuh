#pragma once

// Stands in for plugins/cuda/hardware/ptx.cuh, which says what each function is for.

#include <cuda_runtime.h>

#include <cstdint>

#include "emulation/bfloat16.h"
#include "emulation/block.h"

namespace stillframe::cuda {

template <class T>
T load(const void* from) {
  T value;
  emulation::load(&value, from, sizeof(T), alignof(T));
  return value;
}

template <class T>
void store(void* to, T value) {
  emulation::store(to, &value, sizeof(T), alignof(T));
}

template <class T>
T* shared_memory() {
  return static_cast<T*>(emulation::shared_memory());
}

using emulation::await_copies;
using emulation::await_earlier_kernels;
using emulation::copy_async;
using emulation::load_weights;

uint4 load_matrices(const void* row);
uint4 load_matrices_transposed(const void* row);
void multiply_add(float (&c)[4], uint4 a, uint2 b);

inline std::uint32_t round_pair(float first, float second) {
  return emulation::narrow(first) | std::uint32_t{emulation::narrow(second)} << 16;
}

inline float fast_exp2(float x) { return x < -126 ? 0 : std::exp2(x); }

}  // namespace stillframe::cuda
