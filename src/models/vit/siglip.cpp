#include "models/settings.h"
#include "models/smolvlm/tower.h"

namespace stillframe::smolvlm {

TowerConfig TowerConfig::read(const Config& model, const PixelScale& pixel_scale) {
  // transformers leaves out a setting that has its default value.
  const Config vision = model.section("vision_config");
  const int width = read_count(vision, "hidden_size", kMaxWidth, 1152);
  const int heads = vision.count("num_attention_heads", 16);
  const TowerConfig config{.tile_size = read_count(vision, "image_size", 4096, 224),
                           .patch_size = read_count(vision, "patch_size", 256, 32),
                           .merge_size = read_count(model, "scale_factor", 64, 2),
                           .layers = read_count(vision, "num_hidden_layers", kMaxLayers, 12),
                           .width = width,
                           .mlp_width = vision.count("intermediate_size", 3072),
                           .heads = {heads, heads, width / heads},
                           .activation = read_activation(vision, "hidden_act", "gelu_pytorch_tanh"),
                           .norm_epsilon = vision.get("layer_norm_eps", 1e-6F),
                           .pixel_scale = pixel_scale};
  const int patches_across = config.slice().patch_grid().width;
  if (patches_across == 0 || patches_across % config.merge_size != 0) {
    model.reject("scale_factor", "must divide the number of patches across a tile");
  }
  if (width % heads != 0 || config.heads.size > kMaxHeadSize) {
    vision.reject("num_attention_heads",
                  fmt::format("must divide hidden_size into heads of at most {}", kMaxHeadSize));
  }
  return config;
}

}  // namespace stillframe::smolvlm
