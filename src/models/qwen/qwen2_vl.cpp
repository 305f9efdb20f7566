#include "models/qwen/qwen_vl.h"

namespace stillframe::qwen {
namespace {

/// Qwen2-VL. Every layer of its vision encoder attends to the whole picture.
class Qwen2Vl final : public QwenVl {
 public:
  Qwen2Vl(const Config& model, const Config& vision, const ProcessorSettings& settings)
      : QwenVl(model, settings, read_qwen2_decoder(model),
               {.width_key = "embed_dim", .width = 1280, .layers = 32, .patch_size = 14}),
        mlp_{.width = encoder().width,
             .hidden = encoder().width * read_count(vision, "mlp_ratio", 64, 4),
             .bias = true,
             .activation = read_activation(vision, "hidden_act", "quick_gelu"),
             .precision = Precision::kCoarse} {}

 private:
  MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling,
                            FrameSampling sampling) const override {
    return lay_out_video_as_one_run(video, scaling, sampling, 0);
  }

  StackShape encoder_shape() const override {
    return {encoder().layers, encoder().layers, encoder().width,
            encoder().heads,  mlp_.hidden,      false};
  }

  VisionLayers load_vision_encoder(const nn::Loader& visual) const override {
    VisionLayers parts{.patch_embed = load_patch_embed(visual, encoder(), false),
                       .merger = load_merger(visual["merger"], encoder(), decoder().width,
                                             {"ln_q", "mlp.0", "mlp.2", NormKind::kLayer})};
    for (int i = 0; i < encoder().layers; ++i) {
      const nn::Loader block = visual["blocks"][i];
      parts.layers.push_back(
          {load_block(block, encoder(), NormKind::kLayer, nn::Mlp(block["mlp"], mlp_))});
    }
    return parts;
  }

  nn::MlpShape mlp_;
};

}  // namespace
}  // namespace stillframe::qwen

std::unique_ptr<stillframe::Family> stillframe::open_qwen2_vl(const Repository& repository,
                                                              const Config& config) {
  return std::make_unique<qwen::Qwen2Vl>(config, config.section("vision_config"),
                                         load_processor_settings(repository));
}
