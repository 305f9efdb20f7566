#pragma once

#include <optional>
#include <vector>

#include "models/costs.h"
#include "models/layout.h"
#include "models/network.h"
#include "models/patches.h"
#include "nn/block.h"

namespace stillframe::vit {

/// A plain vision transformer (ViT), on square tiles with learned position embeddings.
struct VisionConfig {
  int tile_size;   ///< Pixels to a side.
  int patch_size;  ///< Pixels to a side.
  int merge_size;  ///< Patches to a side of one token.
  int layers;
  int width;
  int mlp_width;
  nn::Heads heads;
  Activation activation;
  float norm_epsilon;
  PixelScale pixel_scale;
  int class_tokens = 0;

  SliceShape slice() const { return {{tile_size, tile_size}, patch_size, merge_size}; }
  int token_patches() const { return merge_size * merge_size; }
  StackCosts costs() const {
    return StackShape{layers, layers, width, heads, mlp_width, false}.costs();
  }

  nn::Norm load_norm(const nn::Loader& loader) const {
    return {loader, NormKind::kLayer, width, norm_epsilon};
  }
  nn::Mlp load_mlp(const nn::Loader& loader) const {
    return {loader, {width, mlp_width, true, activation, Precision::kCoarse}};
  }
};

/// Equal heads, from a vision encoder's "num_attention_heads".
nn::Heads read_heads(const Config& vision, int width, int fallback);

/// The ViT's own layers, from patches of pixels to their features.
struct Trunk {
  /// The patch embedding is never quantized: neighbouring pixels are nearly equal, and rounding
  /// would lose the differences between them.
  static constexpr Precision kPatchPrecision = Precision::kExact;

  nn::Linear patch_embedding;  ///< Without a bias if there are class tokens.
  Tensor
      positions;  ///< [patches + class tokens, width]: position embeddings, then the class tokens.
  std::vector<nn::Block> layers{};
  std::optional<nn::Norm> final_norm{};
};

/// The vision encoder of SmolVLM2, Gemma 3 and Nemotron. Each family adds its own connector (the
/// multimodal projector) between the trunk and its decoder.
class VisionModel : public VisionEncoder {
 public:
  nn::KvLayout kv_layout() const final;
  int patch_width() const final { return config_.width; }
  int class_tokens() const final { return config_.class_tokens; }
  /// The class tokens are encoded every time, however few patches are given.
  nn::Resumable encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const final;
  nn::Resumable project(Tensor patches, std::span<const int> by_token) const final;

 protected:
  VisionModel(Platform& platform, const VisionConfig& config, Trunk trunk)
      : platform_(&platform), config_(config), trunk_(std::move(trunk)) {}

  Platform& platform() const { return *platform_; }

 private:
  /// blocks: [tokens, token_patches * width], the patches of each token side by side.
  virtual Tensor connect(const Tensor& blocks) const = 0;
  /// The operations that `connect` takes for one token.
  virtual double connector_ops() const = 0;

  Platform* platform_;
  VisionConfig config_;
  Trunk trunk_;
};

}  // namespace stillframe::vit
