#pragma once

#include "models/llama/decoder.h"

namespace stillframe::qwen {

/// Qwen3.5's decoder. Most layers have linear attention, and the others have gated attention with
/// partial RoPE, so `rope_axes` covers only the pairs that turn.
struct HybridConfig : llama::DecoderConfig {
  std::vector<bool> is_linear;  ///< For each layer.
  StateShape state;

  StackCosts hybrid_costs() const;
};

std::unique_ptr<Decoder> load_hybrid_decoder(const HybridConfig& config, const nn::Loader& body,
                                             const nn::Loader& head);

}  // namespace stillframe::qwen
