#pragma once

#include <memory>
#include <vector>

#include "checkpoint/config.h"
#include "models/costs.h"
#include "models/network.h"
#include "nn/block.h"
#include "nn/loader.h"
#include "nn/rope.h"

namespace stillframe::llama {

/// Llama's decoder, which with small additions is also Qwen2's and Qwen3's. The values here are
/// the defaults of transformers' LlamaConfig.
struct DecoderConfig {
  int vocabulary = 32000;
  int context_length = 2048;
  int layers = 32;
  int width = 4096;
  int mlp_width = 11008;
  nn::Heads heads{.query_heads = 32, .kv_heads = 0, .size = 0};  ///< See `read_heads`.
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool head_norms = false;  ///< Qwen3's q_norm and k_norm.
  Activation activation = Activation::kSilu;
  float norm_epsilon = 1e-6F;
  float rope_theta = 10000;
  nn::RopeScaling rope_scaling{};
  std::vector<nn::Axis> rope_axes{};  ///< [heads.size / 2]
  bool tied_embeddings = false;
  /// DeepStack: an input embedding is followed by this many more feature vectors, and vector i is
  /// added to the hidden state after layer i.
  int deepstack_layers = 0;
  nn::ExpertsShape experts{};
  std::vector<bool>
      is_sparse{};  ///< Whether each layer has those in place of an MLP. May be empty.

  /// `text` is the decoder's section of `model`. The result has plain RoPE, not M-RoPE.
  static DecoderConfig read(const Config& model, const Config& text, const DecoderConfig& defaults);
  /// The same for a decoder that has more than Llama's, and so without refusing any of that.
  static DecoderConfig read_shared(const Config& model, const Config& text,
                                   const DecoderConfig& defaults);

  StackCosts costs() const;
};

/// The MLP or the experts of one layer.
nn::AnyMlp load_mlp(const nn::Loader& mlp, const DecoderConfig& config, int layer);

/// `body` holds embed_tokens, layers and norm; `head` is lm_head.
std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head);

}  // namespace stillframe::llama
