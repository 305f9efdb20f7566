#include <algorithm>

#include "models/qwen/vision_encoder.h"

namespace stillframe::qwen {
namespace {

constexpr float kNormEpsilon = 1e-6F;

}  // namespace

nn::Linear load_patch_embed(const nn::Loader& visual, const VisionConfig& config, bool bias) {
  const nn::Loader proj = visual["patch_embed.proj"];
  // This layer is never quantized: neighbouring pixels are nearly equal, and rounding would lose
  // the differences between them.
  return {
      proj,
      proj.source("weight", {config.width, 3, config.frames, config.patch_size, config.patch_size}),
      bias ? proj.upload(proj.source("bias", {config.width})) : Tensor(), Precision::kExact};
}

nn::Block load_block(const nn::Loader& block, const VisionConfig& config, NormKind norm,
                     nn::AnyMlp mlp) {
  const int width = config.width;
  return {
      .attention_norm = {block["norm1"], norm, width, kNormEpsilon},
      .attention = {block.platform(),
                    config.heads,
                    {.qkv_proj = {block["attn.qkv"], {width, 3 * width, true, Precision::kCoarse}},
                     .out_proj = {block["attn.proj"], {width, width, true, Precision::kCoarse}}}},
      .mlp_norm = {block["norm2"], norm, width, kNormEpsilon},
      .mlp = std::move(mlp)};
}

Merger load_merger(const nn::Loader& merger, const VisionConfig& config, int decoder_width,
                   const MergerLayout& layout) {
  const int joined = config.width * config.merge_size * config.merge_size;
  return {.norm = {merger[layout.norm_name], layout.norm,
                   layout.norm_spans_token ? joined : config.width, kNormEpsilon},
          .fc1 = {merger[layout.fc1_name], {joined, joined, true, Precision::kFine}},
          .fc2 = {merger[layout.fc2_name], {joined, decoder_width, true, Precision::kFine}}};
}

VisionLayers load_windowed(const nn::Loader& visual, const VisionConfig& config,
                           const WindowedLayers& layers, int decoder_width) {
  VisionLayers parts{.patch_embed = load_patch_embed(visual, config, false),
                     .merger = load_merger(visual["merger"], config, decoder_width,
                                           {"ln_q", "mlp.0", "mlp.2", NormKind::kRms}),
                     .window_size = layers.window_tokens * config.merge_size};
  for (int i = 0; i < config.layers; ++i) {
    const nn::Loader block = visual["blocks"][i];
    parts.layers.push_back(
        {.block = load_block(block, config, NormKind::kRms, nn::GatedMlp(block["mlp"], layers.mlp)),
         .windowed = std::ranges::count(layers.full_attention, i) == 0});
  }
  return parts;
}

}  // namespace stillframe::qwen
