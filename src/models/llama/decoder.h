#pragma once

#include <cstdint>
#include <memory>

#include "checkpoint/config.h"
#include "models/network.h"
#include "nn/loader.h"

namespace stillframe::llama {

struct DecoderConfig {
  int vocabulary;
  int context_length;
  int layers;
  int width;
  int mlp_width;
  int heads;
  int kv_heads;
  int head_size;
  bool attention_bias;
  bool mlp_bias;
  Activation activation;
  float norm_epsilon;
  float rope_theta;
  bool tied_embeddings;

  /// `text` is the decoder's section of `model`.
  static DecoderConfig read(const Config& model, const Config& text);

  /// The most that a step holds at once for each of its rows.
  std::int64_t activation_floats() const;
};

/// `body` holds embed_tokens, layers and norm; `head` is lm_head.
std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head);

}  // namespace stillframe::llama
