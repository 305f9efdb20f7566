#include "models/gemma/decoder.h"

#include <algorithm>
#include <cmath>

#include "models/gemma/norm.h"
#include "models/tied_embeddings.h"
#include "nn/mlp.h"

namespace stillframe::gemma {
namespace {

nn::SelfAttention load_attention(const nn::Loader& loader, const DecoderConfig& config,
                                 const RopeConfig& rope) {
  const auto& [width, heads, bias] = std::tie(config.width, config.heads, config.attention_bias);
  return {loader.platform(),
          heads,
          {.qkv_proj = load_qkv(loader, width, heads, bias, Precision::kFine),
           .out_proj = {loader["o_proj"], {heads.query_width(), width, bias, Precision::kFine}},
           .q_norm = load_norm(loader["q_norm"], heads.size, config.norm_epsilon),
           .k_norm = load_norm(loader["k_norm"], heads.size, config.norm_epsilon),
           .scale = config.attention_scale * rope.scaling.score_factor()}};
}

nn::Rope load_rope(Platform& platform, const RopeConfig& rope, int head_size) {
  return nn::Rope::for_tokens(platform, rope.theta, rope.scaling,
                              std::vector(head_size / 2, nn::Axis::kTime));
}

/// Unlike in Llama, attention and the MLP each have a norm after them as well as before.
class Block {
 public:
  Block(const nn::Loader& loader, const DecoderConfig& config, const RopeConfig& rope)
      : platform_(&loader.platform()),
        before_attention_(norm(loader["input_layernorm"], config)),
        attention_(load_attention(loader["self_attn"], config, rope)),
        after_attention_(norm(loader["post_attention_layernorm"], config)),
        before_mlp_(norm(loader["pre_feedforward_layernorm"], config)),
        mlp_(loader["mlp"],
             {config.width, config.mlp_width, false, config.activation, Precision::kFine}),
        after_mlp_(norm(loader["post_feedforward_layernorm"], config)) {}

  Tensor operator()(Tensor x, const nn::AttentionContext& context) const {
    x = platform_->add(x, after_attention_(attention_(before_attention_(x), context, {})));
    return platform_->add(x, after_mlp_(mlp_(before_mlp_(x), {})));
  }

 private:
  static nn::Norm norm(const nn::Loader& loader, const DecoderConfig& config) {
    return load_norm(loader, config.width, config.norm_epsilon);
  }

  Platform* platform_;
  nn::Norm before_attention_;
  nn::SelfAttention attention_;
  nn::Norm after_attention_;
  nn::Norm before_mlp_;
  nn::GatedMlp mlp_;
  nn::Norm after_mlp_;
};

class GemmaDecoder final : public Decoder {
 public:
  GemmaDecoder(const DecoderConfig& config, const nn::Loader& body, const nn::Loader& head)
      : config_(config),
        platform_(&body.platform()),
        tokens_(load_token_table(body["embed_tokens"], head, config.vocabulary, config.width,
                                 config.tied_embeddings)),
        sliding_rope_(load_rope(*platform_, config.sliding_rope, config.heads.size)),
        full_rope_(load_rope(*platform_, config.full_rope, config.heads.size)),
        norm_(load_norm(body["norm"], config.width, config.norm_epsilon)) {
    for (int i = 0; i < config.layers(); ++i) {
      layers_.emplace_back(body.decoder_layer(i), config,
                           config.is_sliding[i] ? config.sliding_rope : config.full_rope);
    }
  }

  int embedding_width() const override { return config_.width; }
  int vocabulary() const override { return config_.vocabulary; }
  int bidirectional_tokens() const override { return config_.view_tokens; }

  nn::KvLayout kv_layout() const override {
    const auto sliding = static_cast<int>(std::ranges::count(config_.is_sliding, true));
    const nn::Heads heads = config_.heads;
    return {.layers = config_.layers() - sliding,
            .heads = heads.kv_heads,
            .head_size = heads.size,
            .precision = Precision::kFine,
            .sliding = {sliding, heads.kv_heads, heads.size, config_.window}};
  }

  Tensor embed(std::span<const TokenId> tokens) const override {
    return tokens_.embed(
        tokens, {.columns = config_.width, .scale = std::sqrt(static_cast<float>(config_.width))});
  }

  Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const override {
    if (std::ranges::count(config_.is_sliding, true) > 0)
      windowed_.assign_windowed(step.batch, config_.window);
    const Tensor sliding_rotations = sliding_rope_(step.positions);
    const Tensor full_rotations = full_rope_(step.positions);
    Tensor x = step.rows;
    int sliding_layers = 0;
    int full_layers = 0;
    for (int i = 0; i < config_.layers(); ++i) {
      x = config_.is_sliding[i]
              ? layers_[i](x, {windowed_, kv.sliding_layer(sliding_layers++), sliding_rotations})
              : layers_[i](x, {step.batch, kv.layer(full_layers++), full_rotations});
    }
    if (step.output_rows.empty()) return {};
    return tokens_.logits(norm_(platform_->gather(x, step.output_rows)));
  }

 private:
  DecoderConfig config_;
  Platform* platform_;
  nn::TokenTable tokens_;
  nn::Rope sliding_rope_;
  nn::Rope full_rope_;
  std::vector<Block> layers_;
  nn::Norm norm_;
  mutable nn::Batch windowed_;  // A member so that its buffers are reused from step to step.
};

}  // namespace

std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head) {
  return std::make_unique<GemmaDecoder>(config, body, head);
}

}  // namespace stillframe::gemma
