#include "models/gemma4/vision_encoder.h"

#include <cmath>

#include "models/gemma4/vision_block.h"

namespace stillframe::gemma4 {
namespace {

/// The checkpoint's patches are [size, size, 3], and ours are [3, size, size]. The layer is never
/// quantized: neighbouring pixels are nearly equal, and rounding would lose the differences.
nn::Linear load_patch_projection(const nn::Loader& embedder, const VisionConfig& config) {
  const int pixels = config.patch_size * config.patch_size;
  std::vector<int> columns(3 * pixels);
  for (int i = 0; i < 3 * pixels; ++i) columns[i] = i % pixels * 3 + i / pixels;
  return {
      embedder,
      permute_columns(embedder.source("input_proj.weight", {config.width, 3 * pixels}), columns),
      Tensor(), Precision::kExact};
}

class VisionTower final : public VisionEncoder {
 public:
  VisionTower(const VisionConfig& config, int decoder_width, const nn::Loader& tower,
              const nn::Loader& embedder)
      : platform_(&tower.platform()),
        config_(config),
        patch_projection_(load_patch_projection(tower["patch_embedder"], config)),
        positions_(
            tower.load_embeddings(reshaped(tower.source("patch_embedder.position_embedding_table",
                                                        {2, config.positions, config.width}),
                                           config.width))),
        rope_(nn::Rope::axial(*platform_, config.rope_theta, config.heads.size)),
        norm_(nn::Norm::without_weight(embedder, config.width, config.norm_epsilon)),
        projection_(embedder["embedding_projection"],
                    {config.width, decoder_width, false, Precision::kFine}) {
    for (int i = 0; i < config.layers; ++i)
      blocks_.emplace_back(tower["encoder.layers"][i], config);
    if (!config.standardizes) return;
    shift_ = tower.upload(transformed(tower.source("std_bias", {config.width}), std::negate()));
    gain_ = tower.upload(tower.source("std_scale", {config.width}));
  }

  nn::KvLayout kv_layout() const override {
    return {config_.layers, config_.heads.kv_heads, config_.heads.size, Precision::kCoarse};
  }

  int patch_width() const override { return config_.width; }

  nn::Resumable encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const override {
    nn::Batch batch;
    std::vector<PatchRows> rows;
    std::vector<nn::Position> positions;
    for (const auto& [frames, patches, pages] : slices) {
      const Size size = frames.front().size;
      const int across = size.width / config_.patch_size;
      batch.add_bidirectional(pages, patches, across * (size.height / config_.patch_size));
      rows.push_back({frames, {patches.begin(), patches.end()}});
      for (const int patch : patches) positions.push_back({0, patch / across, patch % across});
    }
    Tensor x = upload_patches(*platform_, rows, {config_.patch_size}, config_.pixel_scale);
    const auto embed = [&](int first, int count) {
      return patch_projection_(
          x.slice_rows(first, count),
          {.residual = embed_positions(std::span(positions).subspan(first, count))});
    };
    x = co_await nn::in_row_blocks(*platform_, {x.rows(), patch_projection_.ops_per_row()}, embed);

    const Tensor rotations = rope_(positions);
    for (int i = 0; i < config_.layers; ++i) {
      x = co_await blocks_[i](std::move(x), {batch, kv.layer(i), rotations});
    }
    co_return x;
  }

  nn::Resumable project(Tensor patches, std::span<const int> by_token) const override {
    const int each = config_.pool_size * config_.pool_size;
    const int tokens = static_cast<int>(by_token.size()) / each;
    return nn::in_row_blocks(
        *platform_, {tokens, projection_.ops_per_row()}, [=, this](int first, int count) {
          const Tensor blocks =
              platform_->gather(patches, by_token.subspan(first * each, count * each));
          return projection_(norm_(standardize(pool(blocks.join_rows(each)))));
        });
  }

 private:
  /// The table has the columns' embeddings, and then the rows'.
  Tensor embed_positions(std::span<const nn::Position> positions) const {
    std::vector<int> columns;
    std::vector<int> rows;
    for (const auto [time, row, column] : positions) {
      columns.push_back(column);
      rows.push_back(config_.positions + row);
    }
    return platform_->add(platform_->embed(*positions_, columns, {config_.width}),
                          platform_->embed(*positions_, rows, {config_.width}));
  }

  /// The mean of each token's patches, which lie side by side, times the root of the width.
  Tensor pool(const Tensor& blocks) const {
    const int width = config_.width;
    Tensor sums = blocks.slice(0, width);
    for (int column = width; column < blocks.columns(); column += width) {
      sums = platform_->add(sums, blocks.slice(column, width));
    }
    const double factor = std::sqrt(width) * width / blocks.columns();
    return platform_->elementwise(sums, {.scale = static_cast<float>(factor)});
  }

  Tensor standardize(const Tensor& x) const {
    if (!config_.standardizes) return x;
    const std::vector<int> first_row(x.rows(), 0);
    return platform_->elementwise(platform_->add(x, platform_->gather(shift_, first_row)),
                                  {.gate = platform_->gather(gain_, first_row)});
  }

  Platform* platform_;
  VisionConfig config_;
  nn::Linear patch_projection_;
  std::unique_ptr<EmbeddingTable> positions_;
  nn::Rope rope_;
  std::vector<VisionBlock> blocks_;
  Tensor shift_;
  Tensor gain_;
  nn::Norm norm_;
  nn::Linear projection_;
};

}  // namespace

std::unique_ptr<VisionEncoder> load_vision_encoder(const VisionConfig& config, int decoder_width,
                                                   const nn::Loader& model) {
  return std::make_unique<VisionTower>(config, decoder_width, model["vision_tower"],
                                       model["embed_vision"]);
}

}  // namespace stillframe::gemma4
