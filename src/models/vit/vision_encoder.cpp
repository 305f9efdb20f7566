#include "models/vit/vision_encoder.h"

namespace stillframe::vit {

nn::KvLayout VisionModel::kv_layout() const {
  return {config_.layers, config_.heads.kv_heads, config_.heads.size, Precision::kCoarse};
}

Tensor VisionModel::encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const {
  const PatchShape shape{config_.patch_size};
  const int all_patches = config_.slice().patches();
  nn::Batch batch;
  std::vector<float> pixels;  // Zeros for a class token.
  std::vector<int> places;    // Of each row, in its slice.
  std::vector<int> patch_rows;
  for (const SlicePatches& slice : slices) {
    expect(slice.frames.front().size == config_.slice().pixels, "one tile");
    const std::size_t first = places.size();
    for (const int patch : slice.patches) {
      patch_rows.push_back(static_cast<int>(places.size()));
      places.push_back(patch);
    }
    for (int i = 0; i < config_.class_tokens; ++i) places.push_back(all_patches + i);
    pixels.reserve(places.size() * shape.values());
    append_patches(slice.frames, slice.patches, shape, config_.pixel_scale, pixels);
    pixels.resize(places.size() * shape.values());
    batch.add_two_way(slice.pages, std::span(places).subspan(first),
                      all_patches + config_.class_tokens);
  }

  Tensor x = trunk_.patch_embedding(platform_->upload(pixels, shape.values()),
                                    {.residual = platform_->gather(trunk_.positions, places)});
  for (std::size_t i = 0; i < trunk_.layers.size(); ++i) {
    x = trunk_.layers[i](std::move(x), {batch, kv.layer(i)});
  }
  if (config_.class_tokens > 0) x = platform_->gather(x, patch_rows);
  return trunk_.final_norm ? (*trunk_.final_norm)(x) : x;
}

Tensor VisionModel::project(const Tensor& patches, std::span<const int> by_token) const {
  return connect(platform_->gather(patches, by_token).join_rows(config_.token_patches()));
}

nn::Heads read_heads(const Config& vision, int width, int fallback) {
  const int count = vision.count("num_attention_heads", fallback);
  if (width % count != 0 || width / count > kMaxHeadSize) {
    vision.reject("num_attention_heads",
                  fmt::format("must divide hidden_size into heads of at most {}", kMaxHeadSize));
  }
  return {count, count, width / count};
}

}  // namespace stillframe::vit
