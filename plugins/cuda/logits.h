#pragma once

#include <span>

#include "context.h"

namespace stillframe::cuda {

/// Finds each row's top-k and log-sum-exp on the card, and waits for them. top: [rows, k].
void download_top_logits(Context& context, View logits, std::span<StillframeTokenLogit> top,
                         std::span<float> log_sum_exps);

}  // namespace stillframe::cuda
