#include <algorithm>
#include <charconv>

#include "models/gemma4/decoder.h"
#include "models/rope_settings.h"
#include "models/settings.h"

namespace stillframe::gemma4 {
namespace {

/// The published configs give the full layers' heads in two keys. transformers now saves them for
/// each such layer, by its number.
nn::Heads read_full_heads(const Config& text, const std::vector<bool>& is_sliding, int width,
                          nn::Heads usual) {
  if (!text.contains("per_layer_config")) {
    const bool has_own_count = text.get("attention_k_eq_v", false);
    const nn::Heads heads{
        usual.query_heads,
        has_own_count ? text.count("num_global_key_value_heads", usual.kv_heads) : usual.kv_heads,
        read_count(text, "global_head_dim", kMaxHeadSize, 512)};
    if (heads.query_heads % heads.kv_heads != 0)
      text.reject("num_global_key_value_heads", "must divide num_attention_heads");
    if (heads.size % 2 != 0) text.reject("global_head_dim", "must be even");
    return heads;
  }
  const Config layers = text.section("per_layer_config");
  std::vector<nn::Heads> each(is_sliding.size(), usual);
  for (const std::string& key : layers.keys()) {
    std::size_t layer = each.size();
    std::from_chars(key.data(), key.data() + key.size(), layer);
    if (layer >= each.size()) layers.reject(key, "is not the number of a layer");
    for (const std::string& setting : layers.section(key).keys()) {
      if (setting != "head_dim" && setting != "num_key_value_heads")
        layers.section(key).reject(setting, "is not supported");
    }
    each[layer] = read_heads(layers.section(key), width, usual);
  }
  for (std::size_t i = 0; i < each.size(); ++i) {
    if (each[i] != (is_sliding[i] ? usual : each.back())) {
      text.reject("per_layer_config", "may differ only between the sliding and the full layers");
    }
  }
  return each.back();
}

AttentionKind read_kind(const Config& text, nn::Heads heads, bool is_sliding) {
  const Config rope =
      text.section("rope_parameters").section(is_sliding ? "sliding_attention" : "full_attention");
  const bool is_usual_full = !is_sliding && rope.keys().empty();
  const auto type = rope.get<std::string>("rope_type", is_usual_full ? "proportional" : "default");
  if (type != "default" && type != "proportional") {
    rope.reject("rope_type", fmt::format("is '{}', which is not supported", type));
  }
  const bool is_plain = type == "default";
  return {
      .heads = heads,
      .keys_are_values = !is_sliding && text.get("attention_k_eq_v", false),
      .rope_theta = static_cast<float>(read_positive(rope, "rope_theta", is_sliding ? 1e4 : 1e6)),
      .rope_factor = is_plain ? 1 : static_cast<float>(read_positive(rope, "factor", 1)),
      .turning_pairs = is_plain
                           ? heads.size / 2
                           : count_turning_pairs({}, rope, heads.size, is_usual_full ? 0.25 : 1)};
}

bool read_bidirectional(const Config& text) {
  const auto scope = text.find<std::string>("use_bidirectional_attention");
  if (scope && scope != "vision")
    text.reject("use_bidirectional_attention", "may only be 'vision'");
  return scope.has_value();
}

int read_in_range(const Config& text, std::string_view key, int fallback, int most) {
  const int number = text.get(key, fallback);
  if (number < 0 || number > most) text.reject(key, fmt::format("must be from 0 to {}", most));
  return number;
}

}  // namespace

DecoderConfig DecoderConfig::read(const Config& model) {
  const Config text = model.section("text_config");
  if (text.get("attention_bias", false)) text.reject("attention_bias", "is not supported");
  const int vocabulary = text.count("vocab_size", 262144);
  const int width = read_count(text, "hidden_size", kMaxWidth, 2304);
  const int layers = read_count(text, "num_hidden_layers", kMaxLayers, 30);
  std::vector<bool> is_sliding = read_layer_types(text, layers, "sliding_attention", 6);
  is_sliding.back() = false;  // As transformers has it, whatever the config says.
  const nn::Heads heads = read_heads(text, width, {8, 4, 256});
  DecoderConfig config{
      .vocabulary = vocabulary,
      .context_length = text.count("max_position_embeddings", 131072),
      .width = width,
      .mlp_width = text.count("intermediate_size", 9216),
      .is_sliding = is_sliding,
      .window = text.count("sliding_window", 512),
      .sliding = read_kind(text, heads, true),
      .full = read_kind(text, read_full_heads(text, is_sliding, width, heads), false),
      .first_shared_layer = layers - read_in_range(text, "num_kv_shared_layers", 0, layers - 1),
      .doubles_shared_mlps = text.get("use_double_wide_mlp", false),
      .experts = {},
      .per_layer_width = read_in_range(text, "hidden_size_per_layer_input", 256, kMaxWidth),
      .pad_token = read_in_range(text, "pad_token_id", 0, vocabulary - 1),
      .is_bidirectional_in_pictures = read_bidirectional(text),
      .activation = read_activation(text, "hidden_activation", "gelu_pytorch_tanh"),
      .norm_epsilon = text.get("rms_norm_eps", 1e-6F),
      .logit_cap = {},
      .tied_embeddings = model.get("tie_word_embeddings", text.get("tie_word_embeddings", true))};
  if (text.contains("final_logit_softcapping"))
    config.logit_cap = read_positive(text, "final_logit_softcapping", 1);
  if (text.get("enable_moe_block", false)) {
    config.experts = read_experts(text, "top_k_experts", {width, 0, 0, 0, 0, config.activation});
  }
  if (config.per_layer_width > 0 &&
      text.count("vocab_size_per_layer_input", 262144) != vocabulary) {
    text.reject("vocab_size_per_layer_input", "must be the same as vocab_size");
  }
  for (int i = config.first_shared_layer; i < layers; ++i) {
    if (config.count_own_layers(is_sliding[i], i) > 0) continue;
    text.reject("num_kv_shared_layers", "leaves no layer for the later ones to share with");
  }
  return config;
}

int DecoderConfig::count_own_layers(bool of_sliding, int end) const {
  return static_cast<int>(std::count(
      is_sliding.begin(), is_sliding.begin() + std::min(end, first_shared_layer), of_sliding));
}

// The shared layers see only the tokens that are sampled from, so they cost a prompt nothing.
StackCosts DecoderConfig::costs() const {
  const int hidden = mlp_width + (experts ? experts->active_hidden() : 0);
  const int full_layers = count_own_layers(false, layers());
  const int sliding_layers = first_shared_layer - full_layers;
  StackCosts costs = StackShape{full_layers, full_layers, width, full.heads, hidden, true}.costs();
  const StackCosts local =
      StackShape{sliding_layers, sliding_layers, width, sliding.heads, hidden, true}.costs();
  costs.product_ops += local.product_ops + local.attention_ops * window;
  costs.floats = std::max(costs.floats, local.floats) + 3 * width + full.heads.qkv_width() +
                 (doubles_shared_mlps ? 2 * mlp_width : 0) + 3 * layers() * per_layer_width +
                 (experts ? experts->more_floats() : 0);
  return costs;
}

}  // namespace stillframe::gemma4
