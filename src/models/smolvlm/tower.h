#pragma once

#include <memory>

#include "checkpoint/config.h"
#include "models/costs.h"
#include "models/layout.h"
#include "models/network.h"
#include "models/patches.h"
#include "nn/loader.h"

namespace stillframe::smolvlm {

/// SigLIP on square tiles, and the connector after it.
struct TowerConfig {
  int tile_size;   ///< Pixels to a side.
  int patch_size;  ///< Likewise.
  int merge_size;  ///< Patches to a side of one token.
  int layers;
  int width;
  int mlp_width;
  nn::Heads heads;
  Activation activation;
  float norm_epsilon;
  PixelScale pixel_scale;

  static TowerConfig read(const Config& model, const PixelScale& pixel_scale);

  SliceShape slice() const { return {{tile_size, tile_size}, patch_size, merge_size}; }
  StackCosts costs() const {
    return StackShape{layers, layers, width, heads, mlp_width, false}.costs();
  }
};

/// `loader` holds vision_model and connector.
std::unique_ptr<VisionTower> load_tower(const TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader);

}  // namespace stillframe::smolvlm
