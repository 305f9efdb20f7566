#pragma once

#include "models/gemma4/decoder.h"
#include "nn/mlp.h"

namespace stillframe::gemma4 {

/// Attention with a norm on each query, key and value, and no other scaling of the scores.
class Attention {
 public:
  Attention(const nn::Loader& loader, const DecoderConfig& config, int layer);

  Tensor operator()(const Tensor& x, const nn::AttentionContext& context) const;

 private:
  Platform* platform_;
  AttentionKind kind_;
  nn::Linear qkv_proj_;  // Without values if those are the keys, and without either if it shares.
  nn::Norm q_norm_;
  std::optional<nn::Norm> k_norm_;  // None if it shares.
  nn::Norm v_norm_;
  nn::Linear o_proj_;
};

/// Experts that run beside a block's MLP.
class ExpertBranch {
 public:
  ExpertBranch(const nn::Loader& block, const DecoderConfig& config);

  /// The sum of both branches. `x` is the input of the MLP's norm, and `dense` is the MLP's output.
  Tensor operator()(const Tensor& x, const Tensor& dense) const;

 private:
  Platform* platform_;
  nn::Norm after_dense_;
  nn::Norm router_norm_;
  nn::Linear router_;
  nn::Norm before_;
  nn::Experts experts_;
  nn::Norm after_;
};

class DecoderBlock {
 public:
  DecoderBlock(const nn::Loader& loader, const DecoderConfig& config, int layer);

  /// `layer_input` is this layer's own embedding of each token, if the model has those.
  Tensor operator()(Tensor x, const nn::AttentionContext& context, const Tensor& layer_input) const;

 private:
  struct LayerInput {
    nn::Linear gate;
    nn::Linear projection;
    nn::Norm norm;
  };

  Platform* platform_;
  Activation activation_;
  nn::Norm before_attention_;
  Attention attention_;
  nn::Norm after_attention_;
  nn::Norm before_mlp_;
  nn::GatedMlp mlp_;
  std::optional<ExpertBranch> experts_;
  nn::Norm after_mlp_;
  std::optional<LayerInput> layer_input_;
  float output_scale_;
};

}  // namespace stillframe::gemma4
