#include "models/nemotron/decoder.h"

#include <variant>

#include "models/tied_embeddings.h"

namespace stillframe::nemotron {
namespace {

using Mixer = std::variant<nn::Mamba, nn::SelfAttention, nn::Mlp>;

Mixer load_mixer(const nn::Loader& loader, char kind, const DecoderConfig& config) {
  if (kind == DecoderConfig::kMamba) return nn::Mamba(loader, config.mamba);
  if (kind == DecoderConfig::kMlp) return nn::Mlp(loader, config.mlp, "up_proj", "down_proj");
  const nn::Heads heads = config.heads;
  return nn::SelfAttention(
      loader.platform(), heads,
      {.qkv_proj = load_qkv(loader, config.width, heads, false, Precision::kFine),
       .out_proj = {loader["o_proj"],
                    {heads.query_width(), config.width, false, Precision::kFine}}});
}

nn::Norm load_norm(const nn::Loader& loader, const DecoderConfig& config) {
  return {loader, NormKind::kRms, config.width, config.norm_epsilon};
}

class HybridDecoder final : public Decoder {
 public:
  HybridDecoder(const DecoderConfig& config, const nn::Loader& body, const nn::Loader& head)
      : config_(config),
        platform_(&body.platform()),
        tokens_(load_token_table(body["embeddings"], head, config.vocabulary, config.width,
                                 config.tied_embeddings)),
        norm_(load_norm(body["norm_f"], config)) {
    for (int i = 0; i < std::ssize(config.mixers); ++i) {
      const nn::Loader layer = body.decoder_layer(i);
      layers_.push_back(
          {load_norm(layer["norm"], config), load_mixer(layer["mixer"], config.mixers[i], config)});
    }
  }

  int embedding_width() const override { return config_.width; }
  int vocabulary() const override { return config_.vocabulary; }

  nn::KvLayout kv_layout() const override {
    return {.layers = config_.count(DecoderConfig::kAttention),
            .heads = config_.heads.kv_heads,
            .head_size = config_.heads.size,
            .precision = Precision::kFine,
            .recurrent_layers = config_.count(DecoderConfig::kMamba),
            .state = config_.mamba.state};
  }

  Tensor embed(std::span<const TokenId> tokens) const override {
    return tokens_.embed(tokens, {.columns = config_.width});
  }

  Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const override {
    Tensor x = step.rows;
    int scans = 0;
    int attentions = 0;
    for (const auto& [norm, mixer] : layers_) {
      if (const auto* mamba = std::get_if<nn::Mamba>(&mixer)) {
        x = (*mamba)(norm(x), kv.recurrent_layer(scans++), step.batch.states(), x);
      } else if (const auto* attention = std::get_if<nn::SelfAttention>(&mixer)) {
        x = (*attention)(norm(x), {step.batch, kv.layer(attentions++)}, x);
      } else {
        x = std::get<nn::Mlp>(mixer)(norm(x), x);
      }
    }
    if (step.output_rows.empty()) return {};
    return tokens_.logits(norm_(platform_->gather(x, step.output_rows)));
  }

 private:
  struct Layer {
    nn::Norm norm;
    Mixer mixer;
  };

  DecoderConfig config_;
  Platform* platform_;
  nn::TokenTable tokens_;
  std::vector<Layer> layers_;
  nn::Norm norm_;
};

}  // namespace

std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& loader) {
  return std::make_unique<HybridDecoder>(config, loader["backbone"], loader["lm_head"]);
}

}  // namespace stillframe::nemotron
