#include "models/nemotron/vision_encoder.h"

#include <algorithm>
#include <array>

namespace stillframe::nemotron {
namespace {

struct Neighbour {
  int index;
  float weight;
};

/// The two table entries to interpolate between along one axis, with align_corners=True and no
/// antialiasing, as in the C-RADIOv2 code that this model runs. vLLM and transformers use
/// align_corners=False, which later RADIO models were trained with.
std::array<Neighbour, 2> neighbours(int index, int count, int side) {
  const double place = count > 1 ? index * (side - 1.0) / (count - 1) : 0;
  const int before = static_cast<int>(place);
  const auto past = static_cast<float>(place - before);
  return {{{before, 1 - past}, {std::min(before + 1, side - 1), past}}};
}

/// The learned position embeddings, interpolated bilinearly to a tile's patch grid.
MatrixSource patch_positions(const nn::Loader& loader, const VisionConfig& config) {
  const int side = config.table_side;
  const int across = config.trunk.slice().patch_grid().width;
  const int width = config.trunk.width;
  const auto resize = [=](const std::vector<float>& table) {
    std::vector<float> resized(static_cast<std::size_t>(across) * across * width);
    float* sum = resized.data();
    for (int patch = 0; patch < across * across; ++patch, sum += width) {
      for (const Neighbour row : neighbours(patch / across, across, side)) {
        for (const Neighbour column : neighbours(patch % across, across, side)) {
          const float* entry = &table[(row.index * side + column.index) * std::size_t(width)];
          for (int i = 0; i < width; ++i) sum[i] += row.weight * column.weight * entry[i];
        }
      }
    }
    return resized;
  };
  return derived(loader.source("pos_embed", {1, side * side, width}), across * across, width,
                 resize);
}

nn::Block load_block(const nn::Loader& loader, const vit::VisionConfig& config) {
  const int width = config.width;
  return {
      .attention_norm = config.load_norm(loader["norm1"]),
      .attention = {loader.platform(),
                    config.heads,
                    {.qkv_proj = {loader["attn.qkv"], {width, 3 * width, true, Precision::kCoarse}},
                     .out_proj = {loader["attn.proj"], {width, width, true, Precision::kCoarse}}}},
      .mlp_norm = config.load_norm(loader["norm2"]),
      .mlp = config.load_mlp(loader["mlp"])};
}

vit::Trunk load_radio(const nn::Loader& loader, const VisionConfig& config) {
  // The normalization is read from config.json, and RADIO's summary tokens are not used here.
  for (const char* name :
       {"input_conditioner.norm_mean", "input_conditioner.norm_std", "summary_idxs"}) {
    loader.ignore(name);
  }
  const vit::VisionConfig& shape = config.trunk;
  const nn::Loader patches = loader["model.patch_generator"];
  vit::Trunk trunk{.patch_embedding = {patches["embedder"],
                                       {PatchShape{shape.patch_size}.values(), shape.width, false,
                                        vit::Trunk::kPatchPrecision}},
                   .positions = patches.upload(stack(
                       {patch_positions(patches, config),
                        patches.source("cls_token.token", {shape.class_tokens, shape.width})}))};
  for (int i = 0; i < shape.layers; ++i) {
    trunk.layers.push_back(load_block(loader["model.blocks"][i], shape));
  }
  return trunk;
}

class VisionModel final : public vit::VisionModel {
 public:
  VisionModel(const VisionConfig& config, int decoder_width, const nn::Loader& loader)
      : vit::VisionModel(loader.platform(), config.trunk,
                         load_radio(loader["vision_model.radio_model"], config)),
        norm_(loader["mlp1.0"], NormKind::kRms, block_width(config), 1e-5F),
        fc1_(loader["mlp1.1"],
             {block_width(config), config.projector_width, false, Precision::kFine}),
        fc2_(loader["mlp1.3"], {config.projector_width, decoder_width, false, Precision::kFine}) {}

 private:
  static int block_width(const VisionConfig& config) {
    return config.trunk.width * config.trunk.token_patches();
  }

  Tensor connect(const Tensor& blocks) const override {
    return fc2_(fc1_(norm_(blocks), {.activation = Activation::kReluSquared}));
  }
  double connector_ops() const override { return fc1_.ops_per_row() + fc2_.ops_per_row(); }

  nn::Norm norm_;
  nn::Linear fc1_;
  nn::Linear fc2_;
};

}  // namespace

std::unique_ptr<VisionEncoder> load_vision_encoder(const VisionConfig& config, int decoder_width,
                                                   const nn::Loader& loader) {
  return std::make_unique<VisionModel>(config, decoder_width, loader);
}

}  // namespace stillframe::nemotron
