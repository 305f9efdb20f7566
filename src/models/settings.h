#pragma once

// Readers for the config keys that several families share.

#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/config.h"
#include "checkpoint/repository.h"
#include "media/resize.h"
#include "nn/experts.h"
#include "nn/self_attention.h"

namespace stillframe {

// Far above any published model's, and low enough that products of sizes fit an int.
inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxHeads = 1024;
inline constexpr int kMaxWidth = 1 << 16;
inline constexpr int kMaxTiles = 1024;

/// Loads a JSON file of the model, or returns an empty `Config` if there is none.
Config load_optional(const Repository& repository, const std::string& file);

int read_count(const Config& config, std::string_view key, int limit,
               std::optional<int> fallback = {});

double read_positive(const Config& config, std::string_view key, double fallback);

/// Reads num_attention_heads, num_key_value_heads and head_dim. In `defaults`, a `kv_heads` of 0
/// means as many as the query heads, and a `size` of 0 means `width` over the query heads.
nn::Heads read_heads(const Config& text, int width, nn::Heads defaults);

/// Reads num_experts, moe_intermediate_size, and the experts for a token under `top_k_key`.
nn::ExpertsShape read_experts(const Config& text, std::string_view top_k_key,
                              nn::ExpertsShape defaults);

/// Whether each layer is of the type `special`, and not "full_attention". Without layer_types,
/// every `period`th layer has full attention.
std::vector<bool> read_layer_types(const Config& text, int layers, std::string_view special,
                                   int period);

Activation read_activation(const Config& config, std::string_view key, const std::string& fallback);

/// Reads "resample", which holds one of Pillow's filter constants.
Filter read_filter(const Config& config, Filter fallback);

struct ProcessorSettings {
  Config image;
  Config video;
};

/// Loads the image and video processor configs. Depending on the version of transformers that saved
/// them, they are in processor_config.json or in files of their own.
ProcessorSettings load_processor_settings(const Repository& repository);

}  // namespace stillframe
