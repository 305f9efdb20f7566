#pragma once

#include "checkpoint/config.h"
#include "nn/rope.h"

namespace stillframe {

/// The RoPE settings of a decoder's section. The older "rope_scaling" replaces "rope_parameters",
/// as in transformers, because model cards tell users to add it.
Config rope_settings(const Config& text);

/// `rope` is the part of `text` that holds the RoPE settings, and `context_length` is
/// max_position_embeddings. Refuses a type other than default, linear and yarn.
nn::RopeScaling read_rope_scaling(const Config& text, const Config& rope, int context_length);

/// With YaRN, the original context times the factor, if max_position_embeddings is not more.
int extended_context(int context_length, const nn::RopeScaling& scaling);

}  // namespace stillframe
