#pragma once

#include <memory>

#include "models/vit/vision_encoder.h"

namespace stillframe::smolvlm {

vit::VisionConfig read_vision_config(const Config& model, const PixelScale& pixel_scale);

/// SigLIP, and the connector: a pixel shuffle, which concatenates the patches of each token, and
/// one linear layer. `loader` holds vision_model and connector.
std::unique_ptr<VisionEncoder> load_vision_encoder(const vit::VisionConfig& config,
                                                   int decoder_width, const nn::Loader& loader);

}  // namespace stillframe::smolvlm
