#include "models/smolvlm/vision_encoder.h"

#include "models/settings.h"
#include "models/vit/siglip.h"

namespace stillframe::smolvlm {
namespace {

class VisionModel final : public vit::VisionModel {
 public:
  VisionModel(const vit::VisionConfig& config, int decoder_width, const nn::Loader& loader)
      : vit::VisionModel(loader.platform(), config, load_siglip(config, loader["vision_model"])),
        projection_(loader["connector.modality_projection.proj"],
                    {.inputs = config.width * config.token_patches(),
                     .outputs = decoder_width,
                     .bias = false,
                     .precision = Precision::kFine}) {}

 private:
  Tensor connect(const Tensor& blocks) const override { return projection_(blocks); }
  double connector_ops() const override { return projection_.ops_per_row(); }

  nn::Linear projection_;
};

}  // namespace

vit::VisionConfig read_vision_config(const Config& model, const PixelScale& pixel_scale) {
  vit::VisionConfig config = vit::read_siglip(
      model.section("vision_config"), {.width = 1152, .heads = 16, .patch_size = 32}, pixel_scale);
  config.merge_size = read_count(model, "scale_factor", 64, 2);
  if (config.slice().patch_grid().width % config.merge_size != 0) {
    model.reject("scale_factor", "must divide the number of patches across a tile");
  }
  return config;
}

std::unique_ptr<VisionEncoder> load_vision_encoder(const vit::VisionConfig& config,
                                                   int decoder_width, const nn::Loader& loader) {
  return std::make_unique<VisionModel>(config, decoder_width, loader);
}

}  // namespace stillframe::smolvlm
