#pragma once

#include <memory>

#include "models/vit/tower.h"

namespace stillframe::nemotron {

/// RADIO, and the projector after it.
struct TowerConfig {
  vit::TowerConfig trunk;
  int table_side;  ///< Of the square of learned positions, which is resized to a tile's patches.
  int projector_width;

  static TowerConfig read(const Config& model);

  StackCosts costs() const { return trunk.costs(); }
};

/// `loader` holds vision_model and mlp1.
std::unique_ptr<VisionTower> load_tower(const TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader);

}  // namespace stillframe::nemotron
