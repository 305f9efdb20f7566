#include "models/smolvlm/tower.h"

#include "models/settings.h"
#include "models/vit/siglip.h"

namespace stillframe::smolvlm {
namespace {

class Tower final : public vit::Tower {
 public:
  Tower(const vit::TowerConfig& config, int decoder_width, const nn::Loader& loader)
      : vit::Tower(loader.platform(), config, load_siglip(config, loader["vision_model"])),
        projection_(loader["connector.modality_projection.proj"],
                    {.inputs = config.width * config.token_patches(),
                     .outputs = decoder_width,
                     .bias = false,
                     .precision = Precision::kFine}) {}

 private:
  Tensor connect(const Tensor& blocks) const override { return projection_(blocks); }

  nn::Linear projection_;
};

}  // namespace

vit::TowerConfig read_tower(const Config& model, const PixelScale& pixel_scale) {
  vit::TowerConfig config = vit::read_siglip(
      model.section("vision_config"), {.width = 1152, .heads = 16, .patch_size = 32}, pixel_scale);
  config.merge_size = read_count(model, "scale_factor", 64, 2);
  if (config.slice().patch_grid().width % config.merge_size != 0) {
    model.reject("scale_factor", "must divide the number of patches across a tile");
  }
  return config;
}

std::unique_ptr<VisionTower> load_tower(const vit::TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader) {
  return std::make_unique<Tower>(config, decoder_width, loader);
}

}  // namespace stillframe::smolvlm
