#pragma once

#include "platform/cpu/mamba/slot_store.h"
#include "platform/cpu/threads.h"

namespace stillframe::cpu {

/// `Platform::selective_scan`. `mixed` is scratch for the convolution's output, [rows, channels].
void selective_scan(const Tensor& x, const ScanWeights& weights, const SlotStore& store,
                    std::span<const ScanSequence> sequences, const Tensor& mixed, const Tensor& y,
                    const Threads& threads);

}  // namespace stillframe::cpu
