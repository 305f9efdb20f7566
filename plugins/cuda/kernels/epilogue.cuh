#pragma once

#include "kernels/kernels.h"
#include "ptx.cuh"

namespace stillframe::cuda {

inline constexpr float kLog2E = 1.44269504F;

/// x * sigmoid(y)
__device__ inline float times_sigmoid(float x, float y) {
  return __fdividef(x, 1 + fast_exp2(-kLog2E * y));
}

__device__ inline float activate(int activation, float x) {
  switch (activation) {
    case STILLFRAME_GELU:
      return x / 2 * (1 + erff(x * 0.70710678F));
    case STILLFRAME_GELU_TANH:  // (1 + tanh(y)) / 2 is sigmoid(2 y).
      return times_sigmoid(x, 2 * 0.79788456F * (x + 0.044715F * x * x * x));
    case STILLFRAME_QUICK_GELU:
      return times_sigmoid(x, 1.702F * x);
    case STILLFRAME_SILU:
      return times_sigmoid(x, x);
    case STILLFRAME_RELU_SQUARED:
      return x < 0 ? 0 : x * x;
    case STILLFRAME_SIGMOID:
      return times_sigmoid(1, x);
    case STILLFRAME_TANH:
      return tanhf(x);
    default:
      return x;
  }
}

/// Terms that the epilogue leaves out are given as zero.
__device__ inline float finish(const Epilogue& epilogue, float x, float bias, float gate,
                               float residual) {
  return activate(epilogue.activation, x + bias) * (epilogue.gate ? gate : 1.0F) + residual;
}

}  // namespace stillframe::cuda
