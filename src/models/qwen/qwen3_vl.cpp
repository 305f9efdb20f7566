#include <algorithm>
#include <cmath>
#include <functional>

#include "models/qwen/qwen_vl.h"

namespace stillframe::qwen {
namespace {

std::vector<int> read_deepstack_indexes(const Config& vision) {
  return vision.get("deepstack_visual_indexes", std::vector{8, 16, 24});
}

llama::DecoderConfig read_decoder(const Config& model) {
  llama::DecoderConfig config = read_qwen3_decoder(model);
  config.deepstack_layers =
      static_cast<int>(read_deepstack_indexes(model.section("vision_config")).size());
  return config;
}

/// Qwen3-VL. Its vision encoder adds learned position embeddings and DeepStack, in which the
/// outputs of some middle layers are added to the decoder's first layers. A video's timestamps are
/// text.
class Qwen3Vl : public QwenVl {
 public:
  Qwen3Vl(const Config& model, const Config& vision, const ProcessorSettings& settings,
          const llama::DecoderConfig& decoder_config)
      : QwenVl(model, settings, decoder_config,
               {.width_key = "hidden_size", .width = 1152, .layers = 27, .patch_size = 16}),
        mlp_{.width = encoder().width,
             .hidden = vision.count("intermediate_size", 4304),
             .bias = true,
             .activation = read_activation(vision, "hidden_act", "gelu_pytorch_tanh"),
             .precision = Precision::kCoarse},
        table_side_(static_cast<int>(std::sqrt(vision.count("num_position_embeddings", 2304)))),
        deepstack_indexes_(decoder_config.deepstack_layers > 0 ? read_deepstack_indexes(vision)
                                                               : std::vector<int>()) {
    const auto is_layer = [&](int layer) { return layer >= 0 && layer < encoder().layers; };
    if (!std::ranges::all_of(deepstack_indexes_, is_layer) ||
        std::ssize(deepstack_indexes_) > decoder().layers ||
        std::ranges::adjacent_find(deepstack_indexes_, std::greater_equal()) !=
            deepstack_indexes_.end()) {
      vision.reject(
          "deepstack_visual_indexes",
          "must be layers of the vision encoder, ascending, and no more than the decoder has");
    }
  }

 private:
  MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling,
                            FrameSampling sampling) const override {
    return lay_out_video_with_timestamps(video, scaling, sampling);
  }

  bool frames_share_pixels() const override { return true; }

  StackShape encoder_shape() const override {
    return {encoder().layers, encoder().layers, encoder().width,
            encoder().heads,  mlp_.hidden,      false};
  }

  VisionLayers load_vision_encoder(const nn::Loader& visual) const override {
    const auto merger = [&](const nn::Loader& loader, bool norm_spans_token) {
      return load_merger(loader, encoder(), decoder().width,
                         {"norm", "linear_fc1", "linear_fc2", NormKind::kLayer, norm_spans_token});
    };
    VisionLayers parts{
        .patch_embed = load_patch_embed(visual, encoder(), true),
        .merger = merger(visual["merger"], false),
        .position_table = PositionTable(visual["pos_embed"], table_side_, encoder().width)};
    for (int i = 0; i < encoder().layers; ++i) {
      const nn::Loader block = visual["blocks"][i];
      parts.layers.push_back({load_block(block, encoder(), NormKind::kLayer,
                                         nn::Mlp(block["mlp"], mlp_, "linear_fc1", "linear_fc2"))});
    }
    for (int i = 0; i < std::ssize(deepstack_indexes_); ++i) {
      parts.deepstack.push_back(
          {deepstack_indexes_[i], merger(visual["deepstack_merger_list"][i], true)});
    }
    return parts;
  }

  nn::MlpShape mlp_;
  int table_side_;
  std::vector<int> deepstack_indexes_;
};

/// Qwen3.5 sees as Qwen3-VL does, without DeepStack, and has a decoder of its own.
class Qwen35 final : public Qwen3Vl {
 public:
  Qwen35(const Config& model, const ProcessorSettings& settings, HybridConfig decoder_config)
      : Qwen3Vl(model, model.section("vision_config"), settings, decoder_config),
        hybrid_(std::move(decoder_config)) {}

 private:
  StackCosts decoder_costs() const override { return hybrid_.hybrid_costs(); }

  std::unique_ptr<Decoder> load_language_model(const nn::Loader& body,
                                               const nn::Loader& head) const override {
    return load_hybrid_decoder(hybrid_, body, head);
  }

  HybridConfig hybrid_;
};

}  // namespace
}  // namespace stillframe::qwen

std::unique_ptr<stillframe::Family> stillframe::open_qwen3_vl(const Repository& repository,
                                                              const Config& config) {
  return std::make_unique<qwen::Qwen3Vl>(config, config.section("vision_config"),
                                         load_processor_settings(repository),
                                         qwen::read_decoder(config));
}

std::unique_ptr<stillframe::Family> stillframe::open_qwen3_5(const Repository& repository,
                                                             const Config& config) {
  return std::make_unique<qwen::Qwen35>(config, load_processor_settings(repository),
                                        qwen::read_qwen3_5_decoder(config));
}
