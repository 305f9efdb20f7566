#include "models/smolvlm/tower.h"

#include "nn/mlp.h"
#include "nn/norm.h"
#include "nn/self_attention.h"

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

class Block {
 public:
  Block(const nn::Loader& loader, const TowerConfig& config)
      : layer_norm1_(load_norm(loader["layer_norm1"], config)),
        self_attn_(loader["self_attn"], {.width = config.width,
                                         .heads = config.heads,
                                         .kv_heads = config.heads,
                                         .head_size = config.width / config.heads,
                                         .bias = true,
                                         .precision = Precision::kCoarse,
                                         .output_name = "out_proj"}),
        layer_norm2_(load_norm(loader["layer_norm2"], config)),
        mlp_(loader["mlp"], {.width = config.width,
                             .hidden = config.mlp_width,
                             .bias = true,
                             .activation = config.activation,
                             .precision = Precision::kCoarse}) {}

  Tensor operator()(Tensor x, const nn::AttentionContext& context) const {
    x = self_attn_(layer_norm1_(x), context, x);
    return mlp_(layer_norm2_(x), x);
  }

 private:
  nn::Norm layer_norm1_;
  nn::SelfAttention self_attn_;
  nn::Norm layer_norm2_;
  nn::Mlp mlp_;
};

class Tower final : public VisionTower {
 public:
  Tower(const TowerConfig& config, int decoder_width, const nn::Loader& vision,
        const nn::Loader& connector)
      : config_(config),
        platform_(&vision.platform()),
        patch_embedding_(load_patch_embedding(vision["embeddings.patch_embedding"], config)),
        position_embedding_(vision.upload(vision.source("embeddings.position_embedding.weight",
                                                        {config.slice().patches, config.width}))),
        post_layernorm_(load_norm(vision["post_layernorm"], config)),
        merge_order_(patches_by_block({config.patches_across(), config.patches_across()},
                                      config.merge_size)),
        projection_(connector["modality_projection.proj"],
                    {.inputs = config.width * config.merge_size * config.merge_size,
                     .outputs = decoder_width,
                     .bias = false,
                     .precision = Precision::kFine}) {
    for (int i = 0; i < config.layers; ++i) {
      layers_.emplace_back(vision["encoder.layers"][i], config);
    }
  }

  nn::KvLayout kv_layout() const override {
    return {config_.layers, config_.heads, config_.width / config_.heads};
  }

  Tensor encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const override {
    nn::Batch batch;
    std::vector<float> pixels;
    for (const SlicePatches& slice : slices) {
      expect(slice.pixels.size == Size{config_.tile_size, config_.tile_size}, "one tile");
      batch.add_two_way(slice.pages, slice.patches, config_.slice().patches);
      append_patches(slice.pixels, slice.patches, config_.patch_size, config_.pixel_scale, pixels);
    }
    Tensor x =
        patch_embedding_(platform_->upload(pixels, 3 * config_.patch_size * config_.patch_size),
                         {.residual = platform_->gather(position_embedding_, batch.indices())});
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      x = layers_[i](std::move(x), {batch, kv.layer(i)});
    }
    return post_layernorm_(x);
  }

  Tensor project(const Tensor& patches) const override {
    // The "pixel shuffle": the patches of each block stand side by side as one row.
    const Tensor by_block = platform_->gather(patches, merge_order_);
    return projection_(by_block.join_rows(config_.merge_size * config_.merge_size));
  }

 private:
  TowerConfig config_;
  Platform* platform_;
  nn::Linear patch_embedding_;
  Tensor position_embedding_;  // [patches, width]
  std::vector<Block> layers_;
  nn::Norm post_layernorm_;
  std::vector<int> merge_order_;
  nn::Linear projection_;
};

}  // namespace

std::unique_ptr<VisionTower> load_tower(const TowerConfig& config, int decoder_width,
                                        const nn::Loader& loader) {
  return std::make_unique<Tower>(config, decoder_width, loader["vision_model"],
                                 loader["connector"]);
}

}  // namespace stillframe::smolvlm
