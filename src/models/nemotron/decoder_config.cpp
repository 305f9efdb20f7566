#include <algorithm>
#include <cmath>

#include "models/nemotron/decoder.h"
#include "models/settings.h"

namespace stillframe::nemotron {
namespace {

std::string read_mixers(const Config& text) {
  constexpr std::string_view kKey = "hybrid_override_pattern";
  auto mixers = text.get<std::string>(kKey);
  if (mixers.size() > kMaxLayers || mixers.find_first_not_of("M*-") != std::string::npos ||
      mixers.find(DecoderConfig::kAttention) == std::string::npos) {
    text.reject(kKey, "must consist of M, - and at least one *; experts are not supported");
  }
  return mixers;
}

StateShape read_state(const Config& text) {
  const StateShape state{.slots = 0,
                         .heads = read_count(text, "mamba_num_heads", kMaxHeads, 128),
                         .head_size = read_count(text, "mamba_head_dim", kMaxHeadSize, 64),
                         .groups = text.count("n_groups", 8),
                         .state_size = read_count(text, "ssm_state_size", kMaxStateSize, 128),
                         .conv_kernel = read_count(text, "conv_kernel", 64, 4)};
  if (state.heads % state.groups != 0) text.reject("n_groups", "must divide mamba_num_heads");
  if (read_activation(text, "mamba_hidden_act", "silu") != Activation::kSilu) {
    text.reject("mamba_hidden_act", "must be silu");
  }
  const auto limit = text.get<std::vector<float>>("time_step_limit", {0, INFINITY});
  if (limit.size() != 2 || limit[0] != 0 || limit[1] < 1e9F) {  // Some configs write 1e30.
    text.reject("time_step_limit", "must be [0, Infinity]");
  }
  return state;
}

}  // namespace

DecoderConfig DecoderConfig::read(const Config& text) {
  for (const char* key : {"use_bias", "mamba_proj_bias", "attention_bias"}) {
    if (text.get(key, false)) text.reject(key, "is not supported");
  }
  if (text.contains("sliding_window")) text.reject("sliding_window", "is not supported");
  const int width = read_count(text, "hidden_size", kMaxWidth, 4096);
  const float norm_epsilon = text.get("layer_norm_epsilon", 1e-5F);
  return {.vocabulary = text.count("vocab_size", 131072),
          .context_length = text.count("max_position_embeddings", 4096),
          .width = width,
          .mixers = read_mixers(text),
          .mamba = {width, read_state(text), text.get("use_conv_bias", true), norm_epsilon},
          .heads = read_heads(text, width, {32, 8, 128}),
          .mlp = {.width = width,
                  .hidden = text.count("intermediate_size", 21504),
                  .bias = text.get("mlp_bias", false),
                  .activation = read_activation(text, "mlp_hidden_act", "relu2"),
                  .precision = Precision::kFine},
          .norm_epsilon = norm_epsilon,
          .tied_embeddings = text.get("tie_word_embeddings", false)};
}

int DecoderConfig::count(char mixer) const {
  return static_cast<int>(std::ranges::count(mixers, mixer));
}

StackCosts DecoderConfig::costs() const {
  const StateShape& state = mamba.state;
  const int scanned = state.channels() + state.heads;
  const int attended = heads.qkv_width() + heads.query_width();
  // The scan runs in float32, whose operations take about three times as long as int8's.
  const double mamba_ops = 2.0 * width * (scanned + 2 * state.inner_width()) +
                           3 * 4.0 * state.inner_width() * state.state_size;
  return {.product_ops = count(kMamba) * mamba_ops + count(kAttention) * 2.0 * width * attended +
                         count(kMlp) * 4.0 * width * mlp.hidden,
          .attention_ops = 4.0 * count(kAttention) * heads.query_width(),
          .floats = 3 * width + 2 * (scanned + state.inner_width()) + attended + mlp.hidden};
}

}  // namespace stillframe::nemotron
