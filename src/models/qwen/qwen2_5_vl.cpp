#include "models/qwen/qwen_vl.h"

namespace stillframe::qwen {
namespace {

/// Qwen2.5-VL. Most layers of its vision encoder use window attention, and a video's M-RoPE
/// positions follow its real time.
class Qwen25Vl final : public QwenVl {
 public:
  Qwen25Vl(const Config& model, const Config& vision, const ProcessorSettings& settings)
      : QwenVl(model, settings, read_qwen2_decoder(model),
               {.width_key = "hidden_size", .width = 3584, .layers = 32, .patch_size = 14}),
        layers_{.mlp = {.width = encoder().width,
                        .hidden = vision.count("intermediate_size", 3420),
                        .bias = true,
                        .activation = read_activation(vision, "hidden_act", "silu"),
                        .precision = Precision::kCoarse},
                .window_tokens =
                    vision.count("window_size", 112) / encoder().merge_size / encoder().patch_size,
                .full_attention = vision.get("fullatt_block_indexes", std::vector{7, 15, 23, 31})},
        positions_per_second_(read_positive(vision, "tokens_per_second", 4)) {
    if (layers_.window_tokens == 0) vision.reject("window_size", "must hold at least one token");
  }

 private:
  MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling,
                            FrameSampling sampling) const override {
    return lay_out_video_as_one_run(video, scaling, sampling, positions_per_second_);
  }

  StackShape encoder_shape() const override {
    const auto full_layers = static_cast<int>(layers_.full_attention.size());
    return {encoder().layers, full_layers,        encoder().width,
            encoder().heads,  layers_.mlp.hidden, true};
  }

  VisionLayers load_vision_encoder(const nn::Loader& visual) const override {
    return load_windowed(visual, encoder(), layers_, decoder().width);
  }

  WindowedLayers layers_;
  double positions_per_second_;
};

}  // namespace
}  // namespace stillframe::qwen

std::unique_ptr<stillframe::Family> stillframe::open_qwen2_5_vl(const Repository& repository,
                                                                const Config& config) {
  return std::make_unique<qwen::Qwen25Vl>(config, config.section("vision_config"),
                                          load_processor_settings(repository));
}
