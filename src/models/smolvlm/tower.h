#pragma once

#include <cstdint>
#include <memory>

#include "checkpoint/config.h"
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
  int heads;
  Activation activation;
  float norm_epsilon;
  PixelScale pixel_scale;

  static TowerConfig read(const Config& model, const PixelScale& pixel_scale);

  int patches_across() const { return tile_size / patch_size; }
  SliceShape slice() const;
  /// The most that encoding one slice holds at once, its keys and values included.
  std::int64_t activation_floats() const;
};

/// `loader` holds vision_model and connector.
std::unique_ptr<VisionTower> load_tower(const TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader);

}  // namespace stillframe::smolvlm
