#pragma once

#include "platform/cpu/recurrent/job.h"

namespace stillframe::cpu {

struct ConvolutionWeights {
  const Tensor& weight;  ///< [conv_kernel, channels]
  const Tensor& bias;    ///< [1, channels], or empty.
};

/// The causal convolution and its SiLU: fills `mixed`, and saves the last inputs in the slots.
void convolve(const RecurrentBatch& batch, const ConvolutionWeights& weights,
              const Threads& threads);

}  // namespace stillframe::cpu
