#pragma once

// Mamba-2 and the gated delta rule.

#include "device.h"

/// All in float32.
struct StillframeStateStore {
  StillframeStateShape shape;
  stillframe::ggml::Heap::Block states;  ///< [state_size, head_size, heads, slots]
  stillframe::ggml::Heap::Block
      histories;  ///< The convolution's inputs: [channels, taps - 1, slots]
};

namespace stillframe::ggml {

bool can_keep(const StillframeStateShape& shape);
std::int64_t state_bytes(const StillframeStateShape& shape);
StillframeStateStore make_state_store(Device& device, const StillframeStateShape& shape);

bool can_scan(Device& device);
void scan(Graph& graph, const StillframeScan& call);

bool can_run_delta_rule(Device& device, const StillframeDeltaRule& call);
void delta_rule(Graph& graph, const StillframeDeltaRule& call);

}  // namespace stillframe::ggml
