#include "models/gemma4/layouts.h"
#include "models/gemma4/vision_encoder.h"
#include "models/rope_settings.h"

namespace stillframe::gemma4 {
namespace {

/// The processor gives pixels from 0 to 1, which the model itself moves to -1 to 1.
PixelScale read_pixel_scale(const Config& settings) {
  constexpr float kByte = 1.0F / 255;
  PixelScale scale = settings.contains("image_mean") ? PixelScale::read(settings)
                                                     : PixelScale{{kByte, kByte, kByte}, {}};
  for (float& gain : scale.gain) gain *= 2;
  for (float& offset : scale.offset) offset = 2 * offset - 1;
  return scale;
}

}  // namespace

VisionConfig VisionConfig::read(const Config& vision, const ProcessorSettings& settings) {
  const int width = read_count(vision, "hidden_size", kMaxWidth, 768);
  const VisionConfig config{
      .layers = read_count(vision, "num_hidden_layers", kMaxLayers, 16),
      .width = width,
      .mlp_width = vision.count("intermediate_size", 3072),
      .heads = read_heads(vision, width, {12, 12, 64}),
      .activation = read_activation(vision, "hidden_activation", "gelu_pytorch_tanh"),
      .norm_epsilon = vision.get("rms_norm_eps", 1e-6F),
      .rope_theta = static_cast<float>(read_positive(rope_settings(vision), "rope_theta", 100)),
      .patch_size = read_count(vision, "patch_size", 256, 16),
      .pool_size = read_count(vision, "pooling_kernel_size", 16, 3),
      .positions = read_count(vision, "position_embedding_size", 1 << 14, 10240),
      .clamps = vision.get("use_clipped_linears", false),
      .standardizes = vision.get("standardize", false),
      .pixel_scale = read_pixel_scale(settings.image)};
  if (config.heads.size % 4 != 0) vision.reject("head_dim", "must be a multiple of 4");
  if (config.positions < kMaxSoftTokens * config.pool_size) {
    vision.reject("position_embedding_size", "is too small for the longest picture");
  }
  if (read_pixel_scale(settings.video) != config.pixel_scale) {
    settings.video.reject("image_mean", "and image_std must be the same as for images");
  }
  return config;
}

StackCosts VisionConfig::costs() const {
  StackCosts costs = StackShape{layers, layers, width, heads, mlp_width, true}.costs();
  costs.floats += width + heads.qkv_width() + mlp_width;  // For the further norms, and the clamps.
  return costs;
}

}  // namespace stillframe::gemma4
