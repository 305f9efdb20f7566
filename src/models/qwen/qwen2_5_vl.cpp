#include <algorithm>

#include "models/qwen/qwen_vl.h"

namespace stillframe::qwen {
namespace {

/// Most layers of the tower attend within windows, and a video's positions follow its real time.
class Qwen25Vl final : public QwenVl {
 public:
  Qwen25Vl(const Config& model, const Config& vision, const ProcessorSettings& settings)
      : QwenVl(model, settings, read_qwen2_decoder(model),
               {.width_key = "hidden_size", .width = 3584, .layers = 32, .patch_size = 14}),
        mlp_{.width = tower().width,
             .hidden = vision.count("intermediate_size", 3420),
             .bias = true,
             .activation = read_activation(vision, "hidden_act", "silu"),
             .precision = Precision::kCoarse},
        window_tokens_(vision.count("window_size", 112) / tower().merge_size / tower().patch_size),
        full_attention_layers_(vision.get("fullatt_block_indexes", std::vector{7, 15, 23, 31})),
        positions_per_second_(read_positive(vision, "tokens_per_second", 4)) {
    if (window_tokens_ == 0) vision.reject("window_size", "must hold at least one token");
  }

 private:
  MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling,
                            FrameSampling sampling) const override {
    return lay_out_video_as_one_run(video, scaling, sampling, positions_per_second_);
  }

  StackShape tower_shape() const override {
    const auto full_layers = static_cast<int>(full_attention_layers_.size());
    return {tower().layers, full_layers, tower().width, tower().heads, mlp_.hidden, true};
  }

  TowerParts load_tower(const nn::Loader& visual) const override {
    TowerParts parts{.patch_embed = load_patch_embed(visual, tower(), false),
                     .merger = load_merger(visual["merger"], tower(), decoder().width,
                                           {"ln_q", "mlp.0", "mlp.2", NormKind::kRms}),
                     .window_size = window_tokens_ * tower().merge_size};
    for (int i = 0; i < tower().layers; ++i) {
      const nn::Loader block = visual["blocks"][i];
      parts.layers.push_back(
          {.block = load_block(block, tower(), NormKind::kRms, nn::GatedMlp(block["mlp"], mlp_)),
           .windowed = std::ranges::count(full_attention_layers_, i) == 0});
    }
    return parts;
  }

  nn::MlpShape mlp_;
  int window_tokens_;  // To a side.
  std::vector<int> full_attention_layers_;
  double positions_per_second_;
};

}  // namespace
}  // namespace stillframe::qwen

std::unique_ptr<stillframe::Family> stillframe::open_qwen2_5_vl(const Repository& repository,
                                                                const Config& config) {
  return std::make_unique<qwen::Qwen25Vl>(config, config.section("vision_config"),
                                          load_processor_settings(repository));
}
