#pragma once

#include <memory>

#include "models/vit/vision_encoder.h"

namespace stillframe::gemma {

vit::VisionConfig read_vision_config(const Config& model, const PixelScale& pixel_scale);

/// SigLIP, and the projector: average pooling over the patches of each token, RMSNorm and a linear
/// layer. `loader` holds vision_tower and multi_modal_projector.
std::unique_ptr<VisionEncoder> load_vision_encoder(const vit::VisionConfig& config,
                                                   int decoder_width, const nn::Loader& loader);

}  // namespace stillframe::gemma
