#pragma once

#include "models/costs.h"
#include "models/network.h"
#include "models/patches.h"
#include "models/settings.h"

namespace stillframe::gemma4 {

struct VisionConfig {
  int layers;
  int width;
  int mlp_width;
  nn::Heads heads;
  Activation activation;
  float norm_epsilon;
  float rope_theta;
  int patch_size;
  int pool_size;
  int positions;  ///< The learned position embeddings along each axis.
  bool clamps;    ///< Whether each linear layer has bounds on its input and its output.
  bool standardizes;
  PixelScale pixel_scale;

  static VisionConfig read(const Config& vision, const ProcessorSettings& settings);

  StackCosts costs() const;
};

/// `model` holds vision_tower and embed_vision.
std::unique_ptr<VisionEncoder> load_vision_encoder(const VisionConfig& config, int decoder_width,
                                                   const nn::Loader& model);

}  // namespace stillframe::gemma4
