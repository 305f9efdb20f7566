#include "models/llama/decoder.h"
#include "models/settings.h"

namespace stillframe::llama {
namespace {

float read_rope_theta(const Config& text, float fallback) {
  const Config rope = rope_settings(text);
  for (const char* key : {"rope_type", "type"}) {
    const auto type = rope.get<std::string>(key, "default");
    if (type != "default" && type != "mrope") {
      rope.reject(key, fmt::format("is '{}', which is not supported", type));
    }
  }
  return static_cast<float>(
      read_positive(rope, "rope_theta", read_positive(text, "rope_theta", fallback)));
}

}  // namespace

Config rope_settings(const Config& text) {
  return text.section(text.contains("rope_parameters") ? "rope_parameters" : "rope_scaling");
}

DecoderConfig DecoderConfig::read(const Config& model, const Config& text,
                                  const DecoderConfig& defaults) {
  if (text.get("use_sliding_window", false)) text.reject("use_sliding_window", "is not supported");
  const int width = read_count(text, "hidden_size", kMaxWidth, defaults.width);
  const nn::Heads heads = read_heads(text, width, defaults.heads);
  const bool attention_bias = text.get("attention_bias", false);
  return {
      .vocabulary = text.count("vocab_size", defaults.vocabulary),
      .context_length = text.count("max_position_embeddings", defaults.context_length),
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
      .rope_theta = read_rope_theta(text, defaults.rope_theta),
      .rope_axes = std::vector(heads.size / 2, nn::Axis::kTime),
      .tied_embeddings = model.get("tie_word_embeddings", text.get("tie_word_embeddings", false))};
}

}  // namespace stillframe::llama
