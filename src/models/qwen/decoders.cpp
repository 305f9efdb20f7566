#include <algorithm>

#include "models/qwen/qwen_vl.h"
#include "models/rope_settings.h"

namespace stillframe::qwen {
namespace {

/// Published Qwen2 configs have the decoder's settings at the top level.
Config text_settings(const Config& model) {
  return model.contains("text_config") ? model.section("text_config") : model;
}

/// How many of a head's pairs turn with time, with the row and with the column.
std::vector<int> read_sections(const Config& text, int pairs, std::vector<int> fallback) {
  const Config rope = rope_settings(text);
  auto sections = rope.get("mrope_section", std::move(fallback));
  const auto fits = [&](int count) { return count >= 0 && count <= pairs; };
  if (sections.size() != 3 || !std::ranges::all_of(sections, fits) ||
      sections[0] + sections[1] + sections[2] != pairs) {
    rope.reject("mrope_section", fmt::format("must be three numbers that add up to {}", pairs));
  }
  return sections;
}

void interleave_axes(llama::DecoderConfig& config, const Config& text,
                     std::vector<int> usual_sections) {
  const int pairs = static_cast<int>(config.rope_axes.size());
  const auto sections = read_sections(text, pairs, std::move(usual_sections));
  for (int pair = 0; pair < pairs; ++pair) {
    const int axis = pair % 3;
    if (pair / 3 < sections[axis]) config.rope_axes[pair] = static_cast<nn::Axis>(axis);
  }
}

bool has_experts(const Config& model) {
  return model.get<std::string>("model_type").ends_with("_moe");
}

llama::DecoderConfig read_qwen3_with_experts(const Config& model, const Config& text) {
  auto config = llama::DecoderConfig::read(model, text,
                                           {.vocabulary = 151936,
                                            .context_length = 128000,
                                            .layers = 24,
                                            .width = 2048,
                                            .mlp_width = 5632,
                                            .heads = {.query_heads = 16, .kv_heads = 16, .size = 0},
                                            .head_norms = true,
                                            .rope_theta = 5e5F});
  config.experts =
      read_experts(text, "num_experts_per_tok", {config.width, 60, 4, 1408, 0, config.activation});
  const int step = text.count("decoder_sparse_step", 1);
  const auto dense = text.get<std::vector<int>>("mlp_only_layers", {});
  for (int i = 0; i < config.layers; ++i) {
    config.is_sparse.push_back((i + 1) % step == 0 && std::ranges::count(dense, i) == 0);
  }
  return config;
}

StateShape read_delta_state(const Config& text) {
  const StateShape state{.slots = 0,
                         .heads = read_count(text, "linear_num_value_heads", kMaxHeads, 32),
                         .head_size = read_count(text, "linear_value_head_dim", kMaxHeadSize, 128),
                         .groups = read_count(text, "linear_num_key_heads", kMaxHeads, 16),
                         .state_size = read_count(text, "linear_key_head_dim", kMaxStateSize, 128),
                         .conv_kernel = read_count(text, "linear_conv_kernel_dim", 64, 4)};
  if (state.heads % state.groups != 0)
    text.reject("linear_num_key_heads", "must divide linear_num_value_heads");
  return state;
}

}  // namespace

llama::DecoderConfig read_qwen2_decoder(const Config& model) {
  const Config text = text_settings(model);
  auto config = llama::DecoderConfig::read(model, text,
                                           {.vocabulary = 152064,
                                            .context_length = 32768,
                                            .layers = 80,
                                            .width = 8192,
                                            .mlp_width = 29568,
                                            .heads = {.query_heads = 64, .kv_heads = 8, .size = 0},
                                            .qkv_bias = true,
                                            .norm_epsilon = 1e-5F,
                                            .rope_theta = 1e6F});
  // Some versions of transformers saved the true setting inside, and their default outside.
  config.tied_embeddings = config.tied_embeddings || text.get("tie_word_embeddings", false);
  const auto sections = read_sections(text, config.heads.size / 2, {16, 24, 24});
  const auto rows = config.rope_axes.begin() + sections[0];
  std::fill_n(std::fill_n(rows, sections[1], nn::Axis::kRow), sections[2], nn::Axis::kColumn);
  return config;
}

llama::DecoderConfig read_qwen3_decoder(const Config& model) {
  const Config text = text_settings(model);
  const llama::DecoderConfig dense{.vocabulary = 151936,
                                   .context_length = 128000,
                                   .mlp_width = 22016,
                                   .heads = {.query_heads = 32, .kv_heads = 32, .size = 128},
                                   .head_norms = true,
                                   .rope_theta = 5e5F};
  auto config = has_experts(model) ? read_qwen3_with_experts(model, text)
                                   : llama::DecoderConfig::read(model, text, dense);
  interleave_axes(config, text, {24, 20, 20});
  return config;
}

HybridConfig read_qwen3_5_decoder(const Config& model) {
  const Config text = text_settings(model);
  const bool is_sparse = has_experts(model);
  auto config = llama::DecoderConfig::read_shared(
      model, text,
      {.vocabulary = 248320,
       .context_length = 32768,
       .layers = is_sparse ? 40 : 32,
       .width = is_sparse ? 2048 : 4096,
       .mlp_width = 12288,
       .heads = {.query_heads = 16, .kv_heads = is_sparse ? 2 : 4, .size = 256}});
  if (config.qkv_bias) text.reject("attention_bias", "is not supported");
  if (config.activation != Activation::kSilu) text.reject("hidden_act", "must be silu");
  if (!text.get("attn_output_gate", true)) text.reject("attn_output_gate", "must be true");
  config.rope_axes.resize(count_turning_pairs(text, rope_settings(text), config.heads.size, 0.25));
  interleave_axes(config, text, {11, 11, 10});
  if (is_sparse) {
    const int shared = read_count(text, "shared_expert_intermediate_size", kMaxWidth, 512);
    config.experts = read_experts(text, "num_experts_per_tok",
                                  {config.width, 256, 8, 512, shared, config.activation});
    config.is_sparse.assign(config.layers, true);
  }
  return {config,
          read_layer_types(text, config.layers, "linear_attention",
                           text.count("full_attention_interval", 4)),
          read_delta_state(text)};
}

}  // namespace stillframe::qwen
