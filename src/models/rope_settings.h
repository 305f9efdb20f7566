#pragma once

#include "checkpoint/config.h"
#include "nn/rope.h"

namespace stillframe {

/// The RoPE section of a text or vision config. As in transformers, the older "rope_scaling" wins
/// over "rope_parameters", because model cards tell users to add it.
Config rope_settings(const Config& text);

/// For a family whose RoPE turns every pair of a head.
void refuse_partial_rope(const Config& text, const Config& rope);
/// How many of a head's pairs turn, by partial_rotary_factor.
int count_turning_pairs(const Config& text, const Config& rope, int head_size, double usual_share);

/// `rope` is `rope_settings(text)`, and `context_length` is max_position_embeddings. Supports the
/// RoPE types "default", "linear" and "yarn".
nn::RopeScaling read_rope_scaling(const Config& text, const Config& rope, int context_length);

/// The context length after scaling: with YaRN, the larger of `context_length` and the original
/// context times the factor.
int extended_context(int context_length, const nn::RopeScaling& scaling);

}  // namespace stillframe
