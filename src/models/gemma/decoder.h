#pragma once

#include <memory>
#include <vector>

#include "checkpoint/config.h"
#include "models/costs.h"
#include "models/network.h"
#include "nn/loader.h"
#include "nn/rope.h"

namespace stillframe::gemma {

struct RopeConfig {
  float theta;
  nn::RopeScaling scaling;
};

struct DecoderConfig {
  int vocabulary;
  int context_length;
  int width;
  int mlp_width;
  nn::Heads heads;
  bool attention_bias;
  float attention_scale;
  std::vector<bool> is_sliding;  ///< Whether each layer has sliding-window attention.
  int window;                    ///< Keys that a token sees there, its own included.
  RopeConfig sliding_rope;
  RopeConfig full_rope;
  Activation activation;
  float norm_epsilon;
  bool tied_embeddings;
  int view_tokens;  ///< The tokens of one image or crop, which attend bidirectionally.

  static DecoderConfig read(const Config& model, int view_tokens);

  int layers() const { return static_cast<int>(is_sliding.size()); }
  StackCosts costs() const;
};

/// `body` holds embed_tokens, layers and norm; `head` is lm_head.
std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head);

}  // namespace stillframe::gemma
