#include <algorithm>

#include "models/llama/decoder.h"
#include "models/rope_settings.h"
#include "models/settings.h"

namespace stillframe::llama {
namespace {

void refuse_sliding_windows(const Config& text) {
  if (text.get("use_sliding_window", false)) text.reject("use_sliding_window", "is not supported");
  for (const std::string& type : text.get<std::vector<std::string>>("layer_types", {})) {
    if (type != "full_attention") {
      text.reject("layer_types", fmt::format("has '{}', which is not supported", type));
    }
  }
}

}  // namespace

DecoderConfig DecoderConfig::read(const Config& model, const Config& text,
                                  const DecoderConfig& defaults) {
  refuse_sliding_windows(text);
  refuse_partial_rope(text, rope_settings(text));
  return read_shared(model, text, defaults);
}

DecoderConfig DecoderConfig::read_shared(const Config& model, const Config& text,
                                         const DecoderConfig& defaults) {
  const int width = read_count(text, "hidden_size", kMaxWidth, defaults.width);
  const nn::Heads heads = read_heads(text, width, defaults.heads);
  const bool attention_bias = text.get("attention_bias", false);
  const int positions = text.count("max_position_embeddings", defaults.context_length);
  const Config rope = rope_settings(text);
  const nn::RopeScaling rope_scaling = read_rope_scaling(text, rope, positions);
  return {
      .vocabulary = text.count("vocab_size", defaults.vocabulary),
      .context_length = extended_context(positions, rope_scaling),
      .layers = read_count(text, "num_hidden_layers", kMaxLayers, defaults.layers),
      .width = width,
      .mlp_width = text.count("intermediate_size", defaults.mlp_width),
      .heads = heads,
      .qkv_bias = attention_bias || defaults.qkv_bias,
      .output_bias = attention_bias,
      .mlp_bias = text.get("mlp_bias", false),
      .head_norms = defaults.head_norms,
      .activation = read_activation(text, "hidden_act", "silu"),
      .norm_epsilon = text.get("rms_norm_eps", defaults.norm_epsilon),
      .rope_theta = static_cast<float>(read_positive(
          rope, "rope_theta", read_positive(text, "rope_theta", defaults.rope_theta))),
      .rope_scaling = rope_scaling,
      .rope_axes = std::vector(heads.size / 2, nn::Axis::kTime),
      .tied_embeddings = model.get("tie_word_embeddings", text.get("tie_word_embeddings", false))};
}

StackCosts DecoderConfig::costs() const {
  const bool has_dense_layers = std::ranges::count(is_sparse, true) < layers;
  const int hidden = std::max(has_dense_layers ? mlp_width : 0, experts.active_hidden());
  StackCosts costs = StackShape{layers, layers, width, heads, hidden, true}.costs();
  if (!is_sparse.empty()) costs.floats += experts.more_floats();
  return costs;
}

}  // namespace stillframe::llama
