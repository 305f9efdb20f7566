#include "models/vit/vision_encoder.h"

namespace stillframe::vit {

nn::KvLayout VisionModel::kv_layout() const {
  return {config_.layers, config_.heads.kv_heads, config_.heads.size, Precision::kCoarse};
}

nn::Resumable VisionModel::encode(std::span<const SlicePatches> slices,
                                  const nn::KvCache& kv) const {
  const int all_patches = config_.slice().patches();
  nn::Batch batch;
  std::vector<PatchRows> rows;
  std::vector<int> position_ids;  // Each row's index in its slice.
  std::vector<int> patch_rows;
  for (const SlicePatches& slice : slices) {
    expect(slice.frames.front().size == config_.slice().pixels, "one tile");
    const std::size_t first = position_ids.size();
    for (const int patch : slice.patches) {
      patch_rows.push_back(static_cast<int>(position_ids.size()));
      position_ids.push_back(patch);
    }
    for (int i = 0; i < config_.class_tokens; ++i) position_ids.push_back(all_patches + i);
    rows.push_back(
        {slice.frames, {slice.patches.begin(), slice.patches.end()}, config_.class_tokens});
    batch.add_bidirectional(slice.pages, std::span(position_ids).subspan(first),
                            all_patches + config_.class_tokens);
  }

  Tensor inputs = upload_patches(*platform_, rows, {config_.patch_size}, config_.pixel_scale);
  const auto embed = [&](int first, int count) {
    const Tensor positions =
        platform_->gather(trunk_.positions, std::span(position_ids).subspan(first, count));
    return trunk_.patch_embedding(inputs.slice_rows(first, count), {.residual = positions});
  };
  Tensor x = co_await nn::in_row_blocks(
      *platform_, {inputs.rows(), trunk_.patch_embedding.ops_per_row()}, embed);
  inputs = {};
  for (std::size_t i = 0; i < trunk_.layers.size(); ++i) {
    x = co_await trunk_.layers[i].resumable(std::move(x), {batch, kv.layer(i)});
  }
  if (config_.class_tokens > 0) x = platform_->gather(x, patch_rows);
  co_return trunk_.final_norm ? (*trunk_.final_norm)(x) : x;
}

nn::Resumable VisionModel::project(Tensor patches, std::span<const int> by_token) const {
  const int each = config_.token_patches();
  const int tokens = static_cast<int>(by_token.size()) / each;
  return nn::in_row_blocks(*platform_, {tokens, connector_ops()}, [=, this](int first, int count) {
    return connect(
        platform_->gather(patches, by_token.subspan(first * each, count * each)).join_rows(each));
  });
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
