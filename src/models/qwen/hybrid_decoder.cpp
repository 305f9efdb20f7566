#include "models/qwen/hybrid_decoder.h"

#include <algorithm>

#include "base/indices.h"
#include "models/tied_embeddings.h"
#include "nn/gated_delta_net.h"

namespace stillframe::qwen {
namespace {

using Mixer = std::variant<nn::GatedDeltaNet, nn::SelfAttention>;

nn::Norm load_zero_centred(const nn::Loader& loader, const HybridConfig& config) {
  return nn::Norm::zero_centred(loader, loader.source("weight", {config.width}),
                                config.norm_epsilon);
}

/// The checkpoint's pairs that turn are (i, i + pairs). Their second halves move to the middle of
/// the head, where `Platform::rope` takes them from.
std::vector<int> elements_for_rope(const HybridConfig& config) {
  std::vector<int> elements = indices_below(config.heads.size);
  const auto second = elements.begin() + std::ssize(config.rope_axes);
  std::rotate(second, second + std::ssize(config.rope_axes), second + config.heads.size / 2);
  return elements;
}

nn::SelfAttention load_gated_attention(const nn::Loader& loader, const HybridConfig& config) {
  const nn::Heads heads = config.heads;
  const std::vector<int> elements = elements_for_rope(config);
  const auto weights = [&](std::string_view name, int outputs) {
    return loader[name].source("weight", {outputs, config.width});
  };
  const auto head_norm = [&](std::string_view name) {
    return nn::Norm::zero_centred(
        loader, permute_columns(loader[name].source("weight", {heads.size}), elements),
        config.norm_epsilon);
  };
  // In q_proj, each head's query is followed by its gate.
  const MatrixSource queries_and_gates = weights("q_proj", 2 * heads.query_width());
  std::vector<int> gate_rows =
      nn::rows_of_heads(indices_below(heads.size), heads.query_heads, 2 * heads.size);
  for (int& row : gate_rows) row += heads.size;
  const std::vector qkv{select_rows(queries_and_gates,
                                    nn::rows_of_heads(elements, heads.query_heads, 2 * heads.size)),
                        select_rows(weights("k_proj", heads.key_width()),
                                    nn::rows_of_heads(elements, heads.kv_heads, heads.size)),
                        weights("v_proj", heads.key_width())};
  return {
      loader.platform(),
      heads,
      {.qkv_proj = {loader, qkv, Tensor(), Precision::kFine},
       .out_proj = {loader["o_proj"], {heads.query_width(), config.width, false, Precision::kFine}},
       .q_norm = head_norm("q_norm"),
       .k_norm = head_norm("k_norm"),
       .gate_proj = nn::Linear(loader, select_rows(queries_and_gates, gate_rows), Tensor(),
                               Precision::kFine)}};
}

Mixer load_token_mixer(const nn::Loader& layer, const HybridConfig& config, bool is_linear) {
  if (!is_linear) return load_gated_attention(layer["self_attn"], config);
  return nn::GatedDeltaNet(layer["linear_attn"], config.width, config.state, config.norm_epsilon);
}

class HybridDecoder final : public Decoder {
 public:
  HybridDecoder(const HybridConfig& config, const nn::Loader& body, const nn::Loader& head)
      : config_(config),
        platform_(&body.platform()),
        tokens_(load_token_table(body["embed_tokens"], head, config.vocabulary, config.width,
                                 config.tied_embeddings)),
        rope_(nn::Rope::for_tokens(*platform_, config.rope_theta, config.rope_scaling,
                                   config.rope_axes)
                  .partial(static_cast<int>(config.rope_axes.size()), config.heads.size / 2,
                           config.rope_scaling.attention_factor)),
        norm_(load_zero_centred(body["norm"], config)) {
    for (int i = 0; i < config.layers; ++i) {
      const nn::Loader layer = body.decoder_layer(i);
      layers_.push_back({load_zero_centred(layer["input_layernorm"], config),
                         load_token_mixer(layer, config, config.is_linear[i]),
                         load_zero_centred(layer["post_attention_layernorm"], config),
                         llama::load_mlp(layer["mlp"], config, i)});
    }
  }

  int embedding_width() const override { return config_.width; }
  int vocabulary() const override { return config_.vocabulary; }

  nn::KvLayout kv_layout() const override {
    const auto linear_layers = static_cast<int>(std::ranges::count(config_.is_linear, true));
    return {.layers = config_.layers - linear_layers,
            .heads = config_.heads.kv_heads,
            .head_size = config_.heads.size,
            .precision = Precision::kFine,
            .recurrent_layers = linear_layers,
            .state = config_.state};
  }

  Tensor embed(std::span<const TokenId> tokens) const override {
    return tokens_.embed(tokens, {.columns = config_.width});
  }

  Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const override {
    const Tensor rotations = rope_(step.positions);
    Tensor x = step.rows;
    int linear_layers = 0;
    int full_layers = 0;
    for (const auto& [mixer_norm, mixer, mlp_norm, mlp] : layers_) {
      if (const auto* linear = std::get_if<nn::GatedDeltaNet>(&mixer)) {
        x = (*linear)(mixer_norm(x), kv.recurrent_layer(linear_layers++), step.batch.states(), x);
      } else {
        x = std::get<nn::SelfAttention>(mixer)(mixer_norm(x),
                                               {step.batch, kv.layer(full_layers++), rotations}, x);
      }
      x = apply_mlp(mlp, mlp_norm(x), x);
    }
    if (step.output_rows.empty()) return {};
    return tokens_.logits(norm_(platform_->gather(x, step.output_rows)));
  }

 private:
  struct Layer {
    nn::Norm mixer_norm;
    Mixer mixer;
    nn::Norm mlp_norm;
    nn::AnyMlp mlp;
  };

  HybridConfig config_;
  Platform* platform_;
  nn::TokenTable tokens_;
  nn::Rope rope_;
  std::vector<Layer> layers_;
  nn::Norm norm_;
};

}  // namespace

StackCosts HybridConfig::hybrid_costs() const {
  const auto linear_layers = static_cast<double>(std::ranges::count(is_linear, true));
  const double full_layers = layers - linear_layers;
  StackCosts total = costs();
  total.attention_ops *= full_layers / layers;
  const int linear_outputs = state.channels() + 2 * state.inner_width();
  const int attention_outputs = heads.qkv_width() + heads.query_width();
  total.product_ops +=
      2.0 * width *
      (linear_layers * (linear_outputs - attention_outputs) + full_layers * heads.query_width());
  total.floats += state.channels() + linear_outputs;
  return total;
}

std::unique_ptr<Decoder> load_hybrid_decoder(const HybridConfig& config, const nn::Loader& body,
                                             const nn::Loader& head) {
  return std::make_unique<HybridDecoder>(config, body, head);
}

}  // namespace stillframe::qwen
