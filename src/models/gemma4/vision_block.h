#pragma once

#include "models/gemma4/vision_encoder.h"
#include "nn/self_attention.h"

namespace stillframe::gemma4 {

/// A linear layer whose input and output may be clamped, as the smaller models' were in training.
class ClampedLinear {
 public:
  /// `rows` reorders the outputs, unless it is empty.
  ClampedLinear(const nn::Loader& loader, const VisionConfig& config, int inputs, int outputs,
                const std::vector<int>& rows = {});

  /// activation(linear(x)) * gate
  Tensor operator()(const Tensor& x, Activation activation = Activation::kNone,
                    const Tensor& gate = {}) const;

  double ops_per_row() const { return linear_.ops_per_row(); }

 private:
  Platform* platform_;
  nn::Linear linear_;
  std::optional<ElementwiseOptions> input_clamp_;
  ElementwiseOptions output_clamp_;
};

/// Attention and a gated MLP, each with a norm before and after it.
class VisionBlock {
 public:
  VisionBlock(const nn::Loader& loader, const VisionConfig& config);

  /// As `nn::Block::resumable`.
  nn::Resumable operator()(Tensor x, const nn::AttentionContext& context) const;

 private:
  Tensor write_kv(const Tensor& x, const nn::AttentionContext& context) const;
  Tensor attend(const Tensor& queries, const nn::AttentionContext& context, Tensor x) const;

  Platform* platform_;
  VisionConfig config_;
  std::vector<int> elements_;  // Of a head, in the order for RoPE.
  nn::Norm before_attention_;
  ClampedLinear q_proj_;
  ClampedLinear k_proj_;
  ClampedLinear v_proj_;
  nn::Norm q_norm_;
  nn::Norm k_norm_;
  nn::Norm v_norm_;
  ClampedLinear o_proj_;
  nn::Norm after_attention_;
  nn::Norm before_mlp_;
  ClampedLinear up_proj_;
  ClampedLinear gate_proj_;
  ClampedLinear down_proj_;
  nn::Norm after_mlp_;
};

}  // namespace stillframe::gemma4
