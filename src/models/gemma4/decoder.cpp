#include "models/gemma4/decoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/gemma4/decoder_block.h"
#include "models/gemma4/layouts.h"
#include "models/tied_embeddings.h"

namespace stillframe::gemma4 {
namespace {

nn::Rope make_rope(Platform& platform, const AttentionKind& kind) {
  const int pairs = kind.heads.size / 2;
  return nn::Rope::for_tokens(platform, kind.rope_theta, {.factor = kind.rope_factor},
                              std::vector(pairs, nn::Axis::kTime))
      .partial(kind.turning_pairs, pairs);
}

/// Per-layer embeddings: a small input for each layer, from a table of the token and from a
/// projection of its main embedding.
class LayerInputs {
 public:
  LayerInputs(const nn::Loader& body, const DecoderConfig& config)
      : platform_(&body.platform()),
        pad_token_(config.pad_token),
        lookup_{.columns = config.layers() * config.per_layer_width,
                .scale = kHalfRoot * std::sqrt(static_cast<float>(config.per_layer_width))},
        table_(body.load_embeddings(
            body.source("embed_tokens_per_layer.weight", {config.vocabulary, lookup_.columns}))),
        projection_(body["per_layer_model_projection"],
                    {config.width, lookup_.columns, false, Precision::kFine}),
        // The model divides the projection by the root of the width. The norm undoes that, if its
        // epsilon is multiplied by the width.
        norm_(body,
              transformed(body.source("per_layer_projection_norm.weight", {config.per_layer_width}),
                          [](float weight) { return kHalfRoot * weight; }),
              config.norm_epsilon * static_cast<float>(config.width)) {}

  /// [tokens, layers * per_layer_width]
  Tensor operator()(const DecoderStep& step) const {
    std::vector<TokenId> tokens(step.tokens.begin(), step.tokens.end());
    std::ranges::replace(tokens, DecoderStep::kMedia, pad_token_);
    return platform_->add(norm_(projection_(step.rows)),
                          platform_->embed(*table_, tokens, lookup_));
  }

 private:
  /// Multiplies the sum of the two parts, and is folded into each.
  static constexpr float kHalfRoot = 1 / std::numbers::sqrt2_v<float>;

  Platform* platform_;
  TokenId pad_token_;
  EmbedOptions lookup_;
  std::unique_ptr<EmbeddingTable> table_;
  nn::Linear projection_;
  nn::Norm norm_;
};

/// What the layers of one kind need of a step's tokens.
struct KindContext {
  const nn::Batch* batch;
  Tensor rotations;
};

class Gemma4Decoder final : public Decoder {
 public:
  Gemma4Decoder(const DecoderConfig& config, const nn::Loader& body, const nn::Loader& head)
      : config_(config),
        platform_(&body.platform()),
        tokens_(load_token_table(body["embed_tokens"], head, config.vocabulary, config.width,
                                 config.tied_embeddings)),
        sliding_rope_(make_rope(*platform_, config.sliding)),
        full_rope_(make_rope(*platform_, config.full)),
        norm_(body["norm"], NormKind::kRms, config.width, config.norm_epsilon) {
    if (config.per_layer_width > 0) layer_inputs_.emplace(body, config);
    for (int i = 0; i < config.layers(); ++i)
      blocks_.emplace_back(body.decoder_layer(i), config, i);
  }

  int embedding_width() const override { return config_.width; }
  int vocabulary() const override { return config_.vocabulary; }
  int bidirectional_tokens() const override {
    return config_.is_bidirectional_in_pictures ? kMaxSoftTokens : 0;
  }

  nn::KvLayout kv_layout() const override {
    const nn::Heads sliding = config_.sliding.heads;
    return {.layers = config_.count_own_layers(false, config_.layers()),
            .heads = config_.full.heads.kv_heads,
            .head_size = config_.full.heads.size,
            .precision = Precision::kFine,
            .sliding = {config_.count_own_layers(true, config_.layers()), sliding.kv_heads,
                        sliding.size, config_.window}};
  }

  Tensor embed(std::span<const TokenId> tokens) const override {
    return tokens_.embed(
        tokens, {.columns = config_.width, .scale = std::sqrt(static_cast<float>(config_.width))});
  }

  Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const override {
    if (kv_layout().sliding.layers > 0) windowed_.assign_windowed(step.batch, config_.window);
    causal_.assign_causal(step.batch);
    Rows rows{step.rows,
              layer_inputs_ ? (*layer_inputs_)(step) : Tensor(),
              {&windowed_, sliding_rope_(step.positions)},
              {&causal_, full_rope_(step.positions)}};
    run_layers(0, config_.first_shared_layer, rows, kv);
    if (step.output_rows.empty()) return {};

    // The shared layers leave nothing in the cache, so only the tokens that are sampled from need
    // them.
    for (Tensor* tensor :
         {&rows.x, &rows.layer_inputs, &rows.sliding.rotations, &rows.full.rotations}) {
      if (*tensor) *tensor = platform_->gather(*tensor, step.output_rows);
    }
    if (kv_layout().sliding.layers > 0) last_windowed_.assign_chosen(windowed_, step.output_rows);
    last_causal_.assign_chosen(causal_, step.output_rows);
    rows.sliding.batch = &last_windowed_;
    rows.full.batch = &last_causal_;
    run_layers(config_.first_shared_layer, config_.layers(), rows, kv);

    const Tensor logits = tokens_.logits(norm_(rows.x));
    const std::optional<float> cap = config_.logit_cap;
    return cap ? platform_->elementwise(
                     logits, {.scale = 1 / *cap, .activation = Activation::kTanh, .gain = *cap})
               : logits;
  }

 private:
  /// The tokens that are passing through the layers.
  struct Rows {
    Tensor x;
    Tensor layer_inputs;
    KindContext sliding;
    KindContext full;
  };

  void run_layers(int first, int end, Rows& rows, const nn::KvCache& kv) const {
    const int narrow = config_.per_layer_width;
    for (int i = first; i < end; ++i) {
      const bool is_sliding = config_.is_sliding[i];
      const auto& [batch, rotations] = is_sliding ? rows.sliding : rows.full;
      const int store = config_.count_own_layers(is_sliding, i + 1) - 1;
      rows.x =
          blocks_[i](std::move(rows.x),
                     {*batch, is_sliding ? kv.sliding_layer(store) : kv.layer(store), rotations},
                     narrow > 0 ? rows.layer_inputs.slice(i * narrow, narrow) : Tensor());
    }
  }

  DecoderConfig config_;
  Platform* platform_;
  nn::TokenTable tokens_;
  std::optional<LayerInputs> layer_inputs_;
  nn::Rope sliding_rope_;
  nn::Rope full_rope_;
  std::vector<DecoderBlock> blocks_;
  nn::Norm norm_;
  // Members, so that their buffers are reused from step to step.
  mutable nn::Batch windowed_;
  mutable nn::Batch causal_;
  mutable nn::Batch last_windowed_;
  mutable nn::Batch last_causal_;
};

}  // namespace

std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head) {
  return std::make_unique<Gemma4Decoder>(config, body, head);
}

}  // namespace stillframe::gemma4
