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
  auto config =
      llama::DecoderConfig::read(model, text,
                                 {.vocabulary = 151936,
                                  .context_length = 128000,
                                  .mlp_width = 22016,
                                  .heads = {.query_heads = 32, .kv_heads = 32, .size = 128},
                                  .head_norms = true,
                                  .rope_theta = 5e5F});
  const int pairs = config.heads.size / 2;
  const auto sections = read_sections(text, pairs, {24, 20, 20});
  for (int pair = 0; pair < pairs; ++pair) {
    const int axis = pair % 3;
    if (pair / 3 < sections[axis]) config.rope_axes[pair] = static_cast<nn::Axis>(axis);
  }
  return config;
}

}  // namespace stillframe::qwen
