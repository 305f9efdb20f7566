#include "models/llama/decoder.h"
#include "models/settings.h"

namespace stillframe::llama {
namespace {

float read_rope_theta(const Config& text) {
  const Config rope =
      text.section(text.contains("rope_parameters") ? "rope_parameters" : "rope_scaling");
  for (const char* key : {"rope_type", "type"}) {
    if (const auto type = rope.get<std::string>(key, "default"); type != "default") {
      rope.reject(key, fmt::format("is '{}', which is not supported", type));
    }
  }
  return rope.get("rope_theta", text.get("rope_theta", 10000.0F));
}

}  // namespace

DecoderConfig DecoderConfig::read(const Config& model, const Config& text) {
  // transformers leaves out a setting that has its default value.
  const int width = read_count(text, "hidden_size", kMaxWidth, 4096);
  const int heads = read_count(text, "num_attention_heads", kMaxHeads, 32);
  const DecoderConfig config{.vocabulary = text.count("vocab_size", 32000),
                             .context_length = text.count("max_position_embeddings", 2048),
                             .layers = read_count(text, "num_hidden_layers", kMaxLayers, 32),
                             .width = width,
                             .mlp_width = text.count("intermediate_size", 11008),
                             .heads = heads,
                             .kv_heads = text.count("num_key_value_heads", heads),
                             .head_size = read_count(text, "head_dim", kMaxHeadSize, width / heads),
                             .attention_bias = text.get("attention_bias", false),
                             .mlp_bias = text.get("mlp_bias", false),
                             .activation = read_activation(text, "hidden_act", "silu"),
                             .norm_epsilon = text.get("rms_norm_eps", 1e-6F),
                             .rope_theta = read_rope_theta(text),
                             .tied_embeddings = model.get("tie_word_embeddings", false)};
  if (config.heads % config.kv_heads != 0) {
    text.reject("num_key_value_heads", "must divide num_attention_heads");
  }
  if (config.head_size < 2 || config.head_size % 2 != 0) text.reject("head_dim", "must be even");
  return config;
}

std::int64_t DecoderConfig::activation_floats() const {
  // The stream before, normalised and after; q, k, v and their mix; both halves of the MLP.
  return 3 * width + 2 * (heads + kv_heads) * head_size + 2 * mlp_width;
}

}  // namespace stillframe::llama
