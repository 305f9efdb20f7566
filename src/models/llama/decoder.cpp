#include "models/llama/decoder.h"

#include <cmath>

#include "models/tied_embeddings.h"

namespace stillframe::llama {
namespace {

nn::Norm load_norm(const nn::Loader& loader, const DecoderConfig& config) {
  return {loader, NormKind::kRms, config.width, config.norm_epsilon};
}

nn::SelfAttention load_attention(const nn::Loader& loader, const DecoderConfig& config) {
  const auto head_norm = [&](std::string_view name) -> std::optional<nn::Norm> {
    if (!config.head_norms) return std::nullopt;
    return nn::Norm(loader[name], NormKind::kRms, config.heads.size, config.norm_epsilon);
  };
  const nn::LinearShape output{config.heads.query_width(), config.width, config.output_bias,
                               Precision::kFine};
  return {
      loader.platform(),
      config.heads,
      {.qkv_proj = load_qkv(loader, config.width, config.heads, config.qkv_bias, Precision::kFine),
       .out_proj = {loader["o_proj"], output},
       .q_norm = head_norm("q_norm"),
       .k_norm = head_norm("k_norm"),
       .scale =
           config.rope_scaling.score_factor() / std::sqrt(static_cast<float>(config.heads.size))}};
}

nn::Block load_block(const nn::Loader& loader, const DecoderConfig& config, int layer) {
  return {.attention_norm = load_norm(loader["input_layernorm"], config),
          .attention = load_attention(loader["self_attn"], config),
          .mlp_norm = load_norm(loader["post_attention_layernorm"], config),
          .mlp = load_mlp(loader["mlp"], config, layer)};
}

class LlamaDecoder final : public Decoder {
 public:
  LlamaDecoder(const DecoderConfig& config, const nn::Loader& body, const nn::Loader& head)
      : config_(config),
        platform_(&body.platform()),
        tokens_(load_token_table(body["embed_tokens"], head, config.vocabulary, config.width,
                                 config.tied_embeddings)),
        rope_(nn::Rope::for_tokens(body.platform(), config.rope_theta, config.rope_scaling,
                                   config.rope_axes)),
        norm_(load_norm(body["norm"], config)) {
    for (int i = 0; i < config.layers; ++i) {
      layers_.push_back(load_block(body.decoder_layer(i), config, i));
    }
  }

  int embedding_width() const override { return config_.width * (1 + config_.deepstack_layers); }

  int vocabulary() const override { return config_.vocabulary; }

  nn::KvLayout kv_layout() const override {
    return {config_.layers, config_.heads.kv_heads, config_.heads.size, Precision::kFine};
  }

  Tensor embed(std::span<const TokenId> tokens) const override {
    return tokens_.embed(tokens, {.columns = embedding_width()});
  }

  Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const override {
    // Level 0 is the token's embedding, and the others are its DeepStack features.
    const auto features = [&](int level) {
      return step.rows.slice(level * config_.width, config_.width);
    };
    const Tensor rotations = rope_(step.positions);
    Tensor x = features(0);
    const int last = config_.layers - 1;
    for (int i = 0; i < last; ++i) {
      x = layers_[i](std::move(x), {step.batch, kv.layer(i), rotations});
      if (i < config_.deepstack_layers) x = platform_->add(x, features(i + 1));
    }
    x = layers_[last].chosen_rows(x, {step.batch, kv.layer(last), rotations}, step.output_rows);
    if (!x) return {};
    if (last < config_.deepstack_layers) {
      x = platform_->add(x, platform_->gather(features(last + 1), step.output_rows));
    }
    return tokens_.logits(norm_(x));
  }

 private:
  DecoderConfig config_;
  Platform* platform_;
  nn::TokenTable tokens_;
  nn::Rope rope_;
  std::vector<nn::Block> layers_;
  nn::Norm norm_;
};

}  // namespace

nn::AnyMlp load_mlp(const nn::Loader& mlp, const DecoderConfig& config, int layer) {
  if (!config.is_sparse.empty() && config.is_sparse[layer])
    return nn::SparseMlp(mlp, config.experts);
  return nn::GatedMlp(mlp, {.width = config.width,
                            .hidden = config.mlp_width,
                            .bias = config.mlp_bias,
                            .activation = config.activation,
                            .precision = Precision::kFine});
}

std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head) {
  return std::make_unique<LlamaDecoder>(config, body, head);
}

}  // namespace stillframe::llama
