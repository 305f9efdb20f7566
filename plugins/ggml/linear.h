#pragma once

#include "device.h"

namespace stillframe::ggml {

void linear(Graph& graph, const StillframeLinear& call);

bool can_route(Device& device, const StillframeRoutedExperts& call);
void routed_experts(Graph& graph, const StillframeRoutedExperts& call);

}  // namespace stillframe::ggml
