#pragma once

#include "models/vit/vision_encoder.h"

namespace stillframe::vit {

/// What a family's config means by leaving a setting out.
struct SiglipDefaults {
  int width;
  int heads;
  int patch_size;
};

/// The family sets `merge_size`.
VisionConfig read_siglip(const Config& vision, const SiglipDefaults& defaults,
                         const PixelScale& pixel_scale);

/// `loader` holds embeddings, encoder and post_layernorm.
Trunk load_siglip(const VisionConfig& config, const nn::Loader& loader);

}  // namespace stillframe::vit
