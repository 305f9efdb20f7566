#include "models/qwen/vision_encoder.h"

#include <algorithm>

#include "base/indices.h"
#include "models/qwen/windows.h"

namespace stillframe::qwen {
namespace {

/// The patches of some slices, with each slice's sorted by window so that neighbouring queries
/// share their keys.
struct PackedPatches {
  std::vector<PatchRows> slices;
  std::vector<float> learned_positions;
  std::vector<nn::Position> positions;
  nn::Batch whole;
  nn::Batch windowed;
  std::vector<int> rows;  ///< The packed row of each patch, in the order that they were given.
};

class VisionModel final : public VisionEncoder {
 public:
  VisionModel(Platform& platform, const VisionConfig& config, VisionLayers parts)
      : platform_(&platform),
        config_(config),
        parts_(std::move(parts)),
        rope_(nn::Rope::axial(platform, config.rope_theta, config.heads.size)) {}

  nn::KvLayout kv_layout() const override {
    return {config_.layers, config_.heads.kv_heads, config_.heads.size, Precision::kCoarse};
  }

  /// A patch's features are the last layer's output, and then each DeepStack layer's.
  int patch_width() const override {
    return config_.width * static_cast<int>(1 + parts_.deepstack.size());
  }

  nn::Resumable encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const override {
    PackedPatches packed;
    for (const SlicePatches& slice : slices) pack(slice, packed);
    const Tensor rotations = rope_(packed.positions);

    Tensor x = co_await embed(packed);
    std::vector<Tensor> outputs(1);
    auto deepstack = parts_.deepstack.begin();
    for (int i = 0; i < config_.layers; ++i) {
      const auto& [block, windowed] = parts_.layers[i];
      x = co_await block.resumable(
          std::move(x), {windowed ? packed.windowed : packed.whole, kv.layer(i), rotations});
      for (; deepstack != parts_.deepstack.end() && deepstack->layer == i; ++deepstack) {
        outputs.push_back(x);
      }
    }
    outputs.front() = x;
    co_return platform_->gather(platform_->join_columns(outputs), packed.rows);
  }

  nn::Resumable project(Tensor patches, std::span<const int> by_token) const override {
    const int each = config_.merge_size * config_.merge_size;
    const int tokens = static_cast<int>(by_token.size()) / each;
    const double ops = static_cast<double>(1 + parts_.deepstack.size()) *
                       (parts_.merger.fc1.ops_per_row() + parts_.merger.fc2.ops_per_row());
    return nn::in_row_blocks(*platform_, {tokens, ops}, [=, this](int first, int count) {
      return merge(patches, by_token.subspan(first * each, count * each));
    });
  }

 private:
  void pack(const SlicePatches& slice, PackedPatches& packed) const {
    const Size pixels = slice.frames.front().size;
    const Size grid{pixels.width / config_.patch_size, pixels.height / config_.patch_size};
    const Windows windows{
        grid, parts_.window_size > 0 ? parts_.window_size : std::max(grid.width, grid.height)};

    std::vector<int> order = indices_below(slice.patches.size());
    std::ranges::sort(order, {}, [&](int i) { return windows.place(slice.patches[i]).index; });

    const std::size_t first_row = packed.rows.size();
    packed.rows.resize(first_row + order.size());
    std::vector<int> patches;
    std::vector<int> indices;
    std::vector<KeyRange> visible;
    for (const int i : order) {
      const int patch = slice.patches[i];
      const auto [index, window] = windows.place(patch);
      packed.rows[first_row + i] = static_cast<int>(packed.positions.size());
      packed.positions.push_back({0, patch / grid.width, patch % grid.width});
      patches.push_back(patch);
      indices.push_back(index);
      visible.push_back(window);
    }
    packed.whole.add_bidirectional(slice.pages, indices, grid.width * grid.height);
    packed.windowed.add(slice.pages, indices, visible);
    if (parts_.position_table) {
      parts_.position_table->append(grid, patches, packed.learned_positions);
    }
    packed.slices.push_back({slice.frames, std::move(patches)});
  }

  nn::Resumable embed(PackedPatches& packed) const {
    const PatchShape shape{config_.patch_size, config_.frames};
    const Tensor pixels = upload_patches(*platform_, packed.slices, shape, config_.pixel_scale);
    Tensor positions;
    if (parts_.position_table) {
      positions = platform_->upload(std::exchange(packed.learned_positions, {}), config_.width);
    }
    const auto embed_rows = [&](int first, int count) {
      return parts_.patch_embed(
          pixels.slice_rows(first, count),
          {.residual = positions ? positions.slice_rows(first, count) : Tensor()});
    };
    co_return co_await nn::in_row_blocks(
        *platform_, {pixels.rows(), parts_.patch_embed.ops_per_row()}, embed_rows);
  }

  /// Returns the tokens' embeddings, and beside them their DeepStack features.
  Tensor merge(const Tensor& patches, std::span<const int> by_token) const {
    std::vector<Tensor> features;
    const auto apply = [&](const Merger& merger) {
      const int column = static_cast<int>(features.size()) * config_.width;
      const Tensor tokens = platform_->gather(patches.slice(column, config_.width), by_token)
                                .join_rows(config_.merge_size * config_.merge_size);
      features.push_back(
          merger.fc2(merger.fc1(merger.norm(tokens), {.activation = Activation::kGelu})));
    };
    apply(parts_.merger);
    for (const VisionLayers::DeepStackLayer& layer : parts_.deepstack) apply(layer.merger);
    return platform_->join_columns(features);
  }

  Platform* platform_;
  VisionConfig config_;
  VisionLayers parts_;
  nn::Rope rope_;
};

}  // namespace

std::unique_ptr<VisionEncoder> make_vision_encoder(Platform& platform, const VisionConfig& config,
                                                   VisionLayers parts) {
  return std::make_unique<VisionModel>(platform, config, std::move(parts));
}

}  // namespace stillframe::qwen
