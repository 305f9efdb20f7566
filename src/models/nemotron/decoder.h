#pragma once

#include <memory>
#include <string>

#include "checkpoint/config.h"
#include "models/costs.h"
#include "models/network.h"
#include "nn/mamba.h"
#include "nn/mlp.h"

namespace stillframe::nemotron {

/// Nemotron-H. Each layer is a norm and one mixer. Attention has no RoPE, because the Mamba
/// layers before it already encode position.
struct DecoderConfig {
  static constexpr char kMamba = 'M';
  static constexpr char kAttention = '*';
  static constexpr char kMlp = '-';

  int vocabulary;
  int context_length;
  int width;
  std::string mixers;  ///< One of those letters for each layer.
  nn::MambaShape mamba;
  nn::Heads heads;
  nn::MlpShape mlp;
  float norm_epsilon;
  bool tied_embeddings;

  static DecoderConfig read(const Config& text);

  int count(char mixer) const;
  StackCosts costs() const;
};

/// `loader` holds backbone and lm_head.
std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& loader);

}  // namespace stillframe::nemotron
