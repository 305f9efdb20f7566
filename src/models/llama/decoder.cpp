#include "models/llama/decoder.h"

#include "nn/mlp.h"
#include "nn/norm.h"
#include "nn/rope.h"
#include "nn/self_attention.h"

namespace stillframe::llama {
namespace {

nn::Norm load_norm(const nn::Loader& loader, const DecoderConfig& config) {
  return {loader, NormKind::kRms, config.width, config.norm_epsilon};
}

class Block {
 public:
  Block(const nn::Loader& loader, const DecoderConfig& config)
      : input_layernorm_(load_norm(loader["input_layernorm"], config)),
        self_attn_(loader["self_attn"], {.width = config.width,
                                         .heads = config.heads,
                                         .kv_heads = config.kv_heads,
                                         .head_size = config.head_size,
                                         .bias = config.attention_bias,
                                         .precision = Precision::kFine,
                                         .output_name = "o_proj"}),
        post_attention_layernorm_(load_norm(loader["post_attention_layernorm"], config)),
        mlp_(loader["mlp"], {.width = config.width,
                             .hidden = config.mlp_width,
                             .bias = config.mlp_bias,
                             .activation = config.activation,
                             .precision = Precision::kFine}) {}

  Tensor operator()(Tensor x, const nn::AttentionContext& context) const {
    x = self_attn_(input_layernorm_(x), context, x);
    return mlp_(post_attention_layernorm_(x), x);
  }

 private:
  nn::Norm input_layernorm_;
  nn::SelfAttention self_attn_;
  nn::Norm post_attention_layernorm_;
  nn::GatedMlp mlp_;
};

class LlamaDecoder final : public Decoder {
 public:
  LlamaDecoder(const DecoderConfig& config, const nn::Loader& body, const nn::Loader& head)
      : config_(config),
        platform_(&body.platform()),
        embed_tokens_(body["embed_tokens"].source("weight", {config.vocabulary, config.width})),
        rope_(body.platform(), config.head_size, config.rope_theta),
        norm_(load_norm(body["norm"], config)),
        lm_head_(head,
                 config.tied_embeddings ? embed_tokens_
                                        : head.source("weight", {config.vocabulary, config.width}),
                 Tensor(), Precision::kFine) {
    if (config.tied_embeddings) head.ignore("weight");
    for (int i = 0; i < config.layers; ++i) layers_.emplace_back(body["layers"][i], config);
  }

  int width() const override { return config_.width; }

  nn::KvLayout kv_layout() const override {
    return {config_.layers, config_.kv_heads, config_.head_size};
  }

  void embed(TokenId token, std::span<float> row) const override {
    if (token >= config_.vocabulary) {
      fail("tokenizer.json: token {} is past the model's vocabulary of {}", token,
           config_.vocabulary);
    }
    embed_tokens_.read(token, row);
  }

  Tensor forward(Tensor x, const nn::Batch& batch, const nn::KvCache& kv,
                 std::span<const int> output_rows) const override {
    const Tensor rotations = rope_(batch.indices());
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      x = layers_[i](std::move(x), {batch, kv.layer(i), rotations});
    }
    return output_rows.empty() ? Tensor() : lm_head_(norm_(platform_->gather(x, output_rows)));
  }

 private:
  DecoderConfig config_;
  Platform* platform_;
  MatrixSource embed_tokens_;  // Stays in the file: a request needs only a few of its rows.
  nn::Rope rope_;
  std::vector<Block> layers_;
  nn::Norm norm_;
  nn::Linear lm_head_;
};

}  // namespace

std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head) {
  return std::make_unique<LlamaDecoder>(config, body, head);
}

}  // namespace stillframe::llama
