#pragma once

#include <memory>

#include "models/vit/vision_encoder.h"

namespace stillframe::nemotron {

/// The RADIO vision encoder, and the projector after it.
struct VisionConfig {
  vit::VisionConfig trunk;
  int table_side;  ///< The side of the learned position embedding table, in patches.
  int projector_width;

  static VisionConfig read(const Config& model);

  StackCosts costs() const { return trunk.costs(); }
};

/// `loader` holds vision_model and mlp1.
std::unique_ptr<VisionEncoder> load_vision_encoder(const VisionConfig& config, int decoder_width,
                                                   const nn::Loader& loader);

}  // namespace stillframe::nemotron
