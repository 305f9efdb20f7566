#pragma once

#include <memory>

#include "models/vit/tower.h"

namespace stillframe::gemma {

vit::TowerConfig read_tower(const Config& model, const PixelScale& pixel_scale);

/// SigLIP, and the mean of each token's patches, normalised and projected. `loader` holds
/// vision_tower and multi_modal_projector.
std::unique_ptr<VisionTower> load_tower(const vit::TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader);

}  // namespace stillframe::gemma
