#pragma once

#include <memory>

#include "models/vit/tower.h"

namespace stillframe::smolvlm {

vit::TowerConfig read_tower(const Config& model, const PixelScale& pixel_scale);

/// SigLIP, and one product on the patches of each token. `loader` holds vision_model and connector.
std::unique_ptr<VisionTower> load_tower(const vit::TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader);

}  // namespace stillframe::smolvlm
