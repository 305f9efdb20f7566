#include "models/smolvlm/tower.h"

#include "nn/block.h"

namespace stillframe::smolvlm {
namespace {

nn::Norm load_norm(const nn::Loader& loader, const TowerConfig& config) {
  return {loader, NormKind::kLayer, config.width, config.norm_epsilon};
}

nn::Linear load_patch_embedding(const nn::Loader& loader, const TowerConfig& config) {
  // Neighbouring pixels are nearly equal, and rounding would lose the detail between them.
  return {loader, loader.source("weight", {config.width, 3, config.patch_size, config.patch_size}),
          loader.upload(loader.source("bias", {config.width})), Precision::kExact};
}

nn::Block load_block(const nn::Loader& loader, const TowerConfig& config) {
  const int width = config.width;
  const nn::Loader attention = loader["self_attn"];
  return {
      .attention_norm = load_norm(loader["layer_norm1"], config),
      .attention = {loader.platform(),
                    config.heads,
                    {.qkv_proj = load_qkv(attention, width, config.heads, true, Precision::kCoarse),
                     .out_proj = {attention["out_proj"],
                                  {width, width, true, Precision::kCoarse}}}},
      .mlp_norm = load_norm(loader["layer_norm2"], config),
      .mlp = nn::Mlp(loader["mlp"], {.width = width,
                                     .hidden = config.mlp_width,
                                     .bias = true,
                                     .activation = config.activation,
                                     .precision = Precision::kCoarse})};
}

class Tower final : public VisionTower {
 public:
  Tower(const TowerConfig& config, int decoder_width, const nn::Loader& vision,
        const nn::Loader& connector)
      : config_(config),
        platform_(&vision.platform()),
        patch_embedding_(load_patch_embedding(vision["embeddings.patch_embedding"], config)),
        position_embedding_(vision.upload(vision.source("embeddings.position_embedding.weight",
                                                        {config.slice().patches(), config.width}))),
        post_layernorm_(load_norm(vision["post_layernorm"], config)),
        projection_(connector["modality_projection.proj"],
                    {.inputs = config.width * config.merge_size * config.merge_size,
                     .outputs = decoder_width,
                     .bias = false,
                     .precision = Precision::kFine}) {
    for (int i = 0; i < config.layers; ++i) {
      layers_.push_back(load_block(vision["encoder.layers"][i], config));
    }
  }

  nn::KvLayout kv_layout() const override {
    return {config_.layers, config_.heads.kv_heads, config_.heads.size, Precision::kCoarse};
  }

  int patch_width() const override { return config_.width; }

  Tensor encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const override {
    nn::Batch batch;
    const PatchShape shape{config_.patch_size};
    std::vector<float> pixels;
    std::vector<int> patches;
    for (const SlicePatches& slice : slices) {
      expect(slice.frames.front().size == config_.slice().pixels, "one tile");
      batch.add_two_way(slice.pages, slice.patches, config_.slice().patches());
      append_patches(slice.frames, slice.patches, shape, config_.pixel_scale, pixels);
      patches.insert(patches.end(), slice.patches.begin(), slice.patches.end());
    }
    Tensor x = patch_embedding_(platform_->upload(pixels, shape.values()),
                                {.residual = platform_->gather(position_embedding_, patches)});
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      x = layers_[i](std::move(x), {batch, kv.layer(i)});
    }
    return post_layernorm_(x);
  }

  Tensor project(const Tensor& patches, Size grid) const override {
    // The "pixel shuffle": the patches of each block stand side by side as one row.
    const Tensor by_block = platform_->gather(patches, patches_by_block(grid, config_.merge_size));
    return projection_(by_block.join_rows(config_.merge_size * config_.merge_size));
  }

 private:
  TowerConfig config_;
  Platform* platform_;
  nn::Linear patch_embedding_;
  Tensor position_embedding_;  // [patches, width]
  std::vector<nn::Block> layers_;
  nn::Norm post_layernorm_;
  nn::Linear projection_;
};

}  // namespace

std::unique_ptr<VisionTower> load_tower(const TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader) {
  return std::make_unique<Tower>(config, decoder_width, loader["vision_model"],
                                 loader["connector"]);
}

}  // namespace stillframe::smolvlm
