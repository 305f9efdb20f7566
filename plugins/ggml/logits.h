#pragma once

#include "device.h"

namespace stillframe::ggml {

bool can_find_top(Device& device, const StillframeTopLogits& call);
void top_logits(Graph& graph, const StillframeTopLogits& call);

}  // namespace stillframe::ggml
