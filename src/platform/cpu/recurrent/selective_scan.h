#pragma once

#include "platform/cpu/recurrent/job.h"

namespace stillframe::cpu {

/// `Platform::selective_scan`.
void selective_scan(const RecurrentBatch& batch, const ScanWeights& weights,
                    const Threads& threads);

}  // namespace stillframe::cpu
