#include "models/gemma/vision_encoder.h"

#include <cmath>

#include "models/gemma/norm.h"
#include "models/vit/siglip.h"

namespace stillframe::gemma {
namespace {

nn::Loader siglip_of(const nn::Loader& encoder) {
  return encoder.contains("post_layernorm.weight") ? encoder : encoder["vision_model"];
}

class VisionModel final : public vit::VisionModel {
 public:
  VisionModel(const vit::VisionConfig& config, int decoder_width, const nn::Loader& siglip,
              const nn::Loader& projector)
      : vit::VisionModel(siglip.platform(), config, load_siglip(config, siglip)),
        // `connect` sums a token's n patches instead of averaging them. RMSNorm gives the same
        // result for the sum as for the mean if its epsilon is multiplied by n squared.
        sum_norm_(load_norm(projector["mm_soft_emb_norm"], config.width,
                            config.norm_epsilon * config.token_patches() * config.token_patches())),
        projection_(projector,
                    transposed(projector.source("mm_input_projection_weight",
                                                {config.width, decoder_width})),
                    Tensor(), Precision::kFine) {}

 private:
  Tensor connect(const Tensor& blocks) const override {
    const int width = patch_width();
    Tensor sums = blocks.slice(0, width);
    for (int column = width; column < blocks.columns(); column += width) {
      sums = platform().add(sums, blocks.slice(column, width));
    }
    return projection_(sum_norm_(sums));
  }
  double connector_ops() const override { return projection_.ops_per_row(); }

  nn::Norm sum_norm_;
  nn::Linear projection_;
};

}  // namespace

vit::VisionConfig read_vision_config(const Config& model, const PixelScale& pixel_scale) {
  vit::VisionConfig config = vit::read_siglip(
      model.section("vision_config"), {.width = 768, .heads = 12, .patch_size = 16}, pixel_scale);
  const int tokens = model.count("mm_tokens_per_image", 256);
  const int across = static_cast<int>(std::sqrt(tokens));
  const int patches_across = config.slice().patch_grid().width;
  if (across * across != tokens || patches_across % across != 0) {
    model.reject("mm_tokens_per_image", "must be a square whose side divides that of the patches");
  }
  config.merge_size = patches_across / across;
  return config;
}

std::unique_ptr<VisionEncoder> load_vision_encoder(const vit::VisionConfig& config,
                                                   int decoder_width, const nn::Loader& loader) {
  return std::make_unique<VisionModel>(config, decoder_width, siglip_of(loader["vision_tower"]),
                                       loader["multi_modal_projector"]);
}

}  // namespace stillframe::gemma
