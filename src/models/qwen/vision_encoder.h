#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "models/network.h"
#include "models/patches.h"
#include "models/qwen/position_table.h"
#include "nn/block.h"

namespace stillframe::qwen {

/// What the vision encoders of Qwen2-VL, Qwen2.5-VL and Qwen3-VL share.
struct VisionConfig {
  int patch_size;  ///< Pixels to a side.
  int merge_size;  ///< Patches to a side of one token.
  int frames;      ///< In one patch: temporal_patch_size.
  int layers;
  int width;
  nn::Heads heads;
  float rope_theta;
  PixelScale pixel_scale;
};

/// The patch merger, which turns a square of patches into one token's embedding.
struct Merger {
  nn::Norm norm;  ///< As wide as one patch, or as all under a token.
  nn::Linear fc1;
  nn::Linear fc2;
};

/// A vision encoder as one of those families assembles it.
struct VisionLayers {
  struct Layer {
    nn::Block block;
    bool windowed = false;
  };
  /// DeepStack: the hidden state after `layer` also reaches the decoder, through a merger of its
  /// own.
  struct DeepStackLayer {
    int layer;
    Merger merger;
  };

  nn::Linear patch_embed;
  Merger merger;
  std::vector<Layer> layers{};
  int window_size = 0;  ///< Patches to a side, if any layer is windowed.
  std::optional<PositionTable> position_table{};
  std::vector<DeepStackLayer> deepstack{};  ///< In order of layer.
};

/// A vision encoder that takes pictures at their own size, with 2-D RoPE.
std::unique_ptr<VisionEncoder> make_vision_encoder(Platform& platform, const VisionConfig& config,
                                                   VisionLayers parts);

// Loaders for the parts. `visual` is the vision encoder's place in the checkpoint.

nn::Linear load_patch_embed(const nn::Loader& visual, const VisionConfig& config, bool bias);

nn::Block load_block(const nn::Loader& block, const VisionConfig& config, NormKind norm,
                     nn::AnyMlp mlp);

struct MergerLayout {
  const char* norm_name;
  const char* fc1_name;
  const char* fc2_name;
  NormKind norm;
  bool norm_spans_token = false;
};

Merger load_merger(const nn::Loader& merger, const VisionConfig& config, int decoder_width,
                   const MergerLayout& layout);

/// The layers of Qwen2.5-VL's vision encoder, most of which attend within windows.
struct WindowedLayers {
  nn::MlpShape mlp;
  int window_tokens;  ///< To a side.
  std::vector<int> full_attention;
};

VisionLayers load_windowed(const nn::Loader& visual, const VisionConfig& config,
                           const WindowedLayers& layers, int decoder_width);

}  // namespace stillframe::qwen
