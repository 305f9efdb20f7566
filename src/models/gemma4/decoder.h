#pragma once

#include <optional>
#include <vector>

#include "checkpoint/config.h"
#include "models/costs.h"
#include "models/network.h"
#include "nn/experts.h"

namespace stillframe::gemma4 {

/// What the sliding layers have in common, or the full ones.
struct AttentionKind {
  nn::Heads heads;
  bool keys_are_values;  ///< Whether k_proj gives both, before their norms.
  float rope_theta;
  float rope_factor;  ///< Divides the frequencies.
  int turning_pairs;
};

struct DecoderConfig {
  int vocabulary;
  int context_length;
  int width;
  int mlp_width;
  std::vector<bool> is_sliding;  ///< For each layer.
  int window;
  AttentionKind sliding;
  AttentionKind full;
  /// The layers from this one on have no keys or values of their own. They use those of the last
  /// layer of their kind before it.
  int first_shared_layer;
  bool doubles_shared_mlps;
  std::optional<nn::ExpertsShape> experts;  ///< Beside each MLP.
  int per_layer_width;  ///< Of the embedding that each layer has for each token, or 0.
  int pad_token;        ///< Whose per-layer embeddings media has.
  bool is_bidirectional_in_pictures;  ///< In the sliding layers only.
  Activation activation;
  float norm_epsilon;
  std::optional<float> logit_cap;
  bool tied_embeddings;

  static DecoderConfig read(const Config& model);

  int layers() const { return static_cast<int>(is_sliding.size()); }
  /// How many of the layers before `end` are of this kind and have keys of their own.
  int count_own_layers(bool of_sliding, int end) const;
  StackCosts costs() const;
};

/// `body` holds embed_tokens, layers and norm; `head` is lm_head.
std::unique_ptr<Decoder> load_decoder(const DecoderConfig& config, const nn::Loader& body,
                                      const nn::Loader& head);

}  // namespace stillframe::gemma4
