#pragma once

#include "platform/cpu/recurrent/job.h"

namespace stillframe::cpu {

/// `Platform::gated_delta_rule`.
void gated_delta_rule(const RecurrentBatch& batch, const Tensor& gates, const DeltaWeights& weights,
                      const Threads& threads);

}  // namespace stillframe::cpu
