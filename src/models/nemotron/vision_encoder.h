#pragma once

#include <memory>

#include "models/vit/vision_encoder.h"

namespace stillframe::nemotron {

/// RADIO, and the projector after it.
struct VisionConfig {
  vit::VisionConfig trunk;
  int table_side;  ///< Of the square of learned positions, which is resized to a tile's patches.
  int projector_width;

  static VisionConfig read(const Config& model);

  StackCosts costs() const { return trunk.costs(); }
};

/// `loader` holds vision_model and mlp1.
std::unique_ptr<VisionEncoder> load_vision_encoder(const VisionConfig& config, int decoder_width,
                                                   const nn::Loader& loader);

}  // namespace stillframe::nemotron
