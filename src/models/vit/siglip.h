#pragma once

#include "models/vit/vision_encoder.h"

namespace stillframe::vit {

/// The family's defaults for keys that its vision_config leaves out.
struct SiglipDefaults {
  int width;
  int heads;
  int patch_size;
};

/// Reads a SigLIP vision_config. `merge_size` is left at 1 for the family to set.
VisionConfig read_siglip(const Config& vision, const SiglipDefaults& defaults,
                         const PixelScale& pixel_scale);

/// `loader` holds embeddings, encoder and post_layernorm.
Trunk load_siglip(const VisionConfig& config, const nn::Loader& loader);

}  // namespace stillframe::vit
