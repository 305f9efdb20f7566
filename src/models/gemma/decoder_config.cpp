#include <algorithm>
#include <cmath>

#include "models/gemma/decoder.h"
#include "models/rope_settings.h"
#include "models/settings.h"

namespace stillframe::gemma {
namespace {

constexpr std::string_view kSliding = "sliding_attention";
constexpr std::string_view kFull = "full_attention";

RopeConfig read_rope(const Config& text, const Config& rope, double theta, int positions) {
  refuse_partial_rope(text, rope);
  return {static_cast<float>(read_positive(rope, "rope_theta", theta)),
          read_rope_scaling(text, rope, positions)};
}

/// The published configs have rope_scaling, and later saves have rope_parameters. If there are
/// both, transformers lays the first over the second.
RopeConfig read_full_rope(const Config& text, int positions) {
  const Config older = text.section("rope_scaling");
  const Config newer = text.section("rope_parameters").section(kFull);
  const double theta = read_positive(newer, "rope_theta", read_positive(text, "rope_theta", 1e6));
  return read_rope(text, older.keys().empty() ? newer : older, theta, positions);
}

}  // namespace

DecoderConfig DecoderConfig::read(const Config& model, int view_tokens) {
  const Config text = model.section("text_config");
  for (const char* key : {"attn_logit_softcapping", "final_logit_softcapping"}) {
    if (text.contains(key)) text.reject(key, "is not supported");
  }
  if (text.get("use_bidirectional_attention", false)) {
    text.reject("use_bidirectional_attention", "is not supported");
  }
  const int width = read_count(text, "hidden_size", kMaxWidth, 2304);
  const int positions = text.count("max_position_embeddings", 131072);
  const RopeConfig full_rope = read_full_rope(text, positions);
  return {
      .vocabulary = text.count("vocab_size", 262208),
      .context_length = extended_context(positions, full_rope.scaling),
      .width = width,
      .mlp_width = text.count("intermediate_size", 9216),
      .heads = read_heads(text, width, {8, 4, 256}),
      .attention_bias = text.get("attention_bias", false),
      .attention_scale =
          static_cast<float>(1 / std::sqrt(read_positive(text, "query_pre_attn_scalar", 256))),
      .is_sliding = read_layer_types(text, read_count(text, "num_hidden_layers", kMaxLayers, 26),
                                     kSliding, text.count("sliding_window_pattern", 6)),
      .window = text.count("sliding_window", 4096),
      .sliding_rope = read_rope(text, text.section("rope_parameters").section(kSliding),
                                read_positive(text, "rope_local_base_freq", 1e4), positions),
      .full_rope = full_rope,
      .activation = read_activation(text, "hidden_activation", "gelu_pytorch_tanh"),
      .norm_epsilon = text.get("rms_norm_eps", 1e-6F),
      .tied_embeddings = model.get("tie_word_embeddings", text.get("tie_word_embeddings", true)),
      .view_tokens = view_tokens};
}

StackCosts DecoderConfig::costs() const {
  const auto full_layers = static_cast<int>(std::ranges::count(is_sliding, false));
  StackCosts costs = StackShape{layers(), full_layers, width, heads, mlp_width, true}.costs();
  costs.product_ops += 4.0 * (layers() - full_layers) * heads.query_width() * window;
  costs.floats += width + heads.qkv_width();  // For the norms after each part, and of each head.
  return costs;
}

}  // namespace stillframe::gemma
