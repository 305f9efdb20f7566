#include "models/vit/siglip.h"

#include "models/settings.h"

namespace stillframe::vit {
namespace {

nn::Block load_block(const nn::Loader& loader, const VisionConfig& config) {
  const int width = config.width;
  const nn::Loader attention = loader["self_attn"];
  return {
      .attention_norm = config.load_norm(loader["layer_norm1"]),
      .attention = {loader.platform(),
                    config.heads,
                    {.qkv_proj = load_qkv(attention, width, config.heads, true, Precision::kCoarse),
                     .out_proj = {attention["out_proj"],
                                  {width, width, true, Precision::kCoarse}}}},
      .mlp_norm = config.load_norm(loader["layer_norm2"]),
      .mlp = config.load_mlp(loader["mlp"])};
}

}  // namespace

VisionConfig read_siglip(const Config& vision, const SiglipDefaults& defaults,
                         const PixelScale& pixel_scale) {
  const int width = read_count(vision, "hidden_size", kMaxWidth, defaults.width);
  const int tile_size = read_count(vision, "image_size", 4096, 224);
  return {
      .tile_size = tile_size,
      .patch_size = read_count(vision, "patch_size", std::min(256, tile_size), defaults.patch_size),
      .merge_size = 1,
      .layers = read_count(vision, "num_hidden_layers", kMaxLayers, 12),
      .width = width,
      .mlp_width = vision.count("intermediate_size", 3072),
      .heads = read_heads(vision, width, defaults.heads),
      .activation = read_activation(vision, "hidden_act", "gelu_pytorch_tanh"),
      .norm_epsilon = vision.get("layer_norm_eps", 1e-6F),
      .pixel_scale = pixel_scale};
}

Trunk load_siglip(const VisionConfig& config, const nn::Loader& loader) {
  const nn::Loader patches = loader["embeddings.patch_embedding"];
  const std::vector patch_shape{config.width, 3, config.patch_size, config.patch_size};
  Trunk trunk{.patch_embedding = {patches, patches.source("weight", patch_shape),
                                  patches.upload(patches.source("bias", {config.width})),
                                  Trunk::kPatchPrecision},
              .positions = loader.upload(loader.source("embeddings.position_embedding.weight",
                                                       {config.slice().patches(), config.width})),
              .final_norm = config.load_norm(loader["post_layernorm"])};
  for (int i = 0; i < config.layers; ++i) {
    trunk.layers.push_back(load_block(loader["encoder.layers"][i], config));
  }
  return trunk;
}

}  // namespace stillframe::vit
