#include "models/gemma/gemma3.h"

#include "models/gemma/decoder.h"
#include "models/gemma/layouts.h"
#include "models/gemma/vision_encoder.h"
#include "models/settings.h"

namespace stillframe::gemma {
namespace {

/// Gemma 3 has no video processor, so these defaults are ours. They keep a clip within 9,000
/// tokens.
constexpr FrameSampling kSampling{.fps = 1, .max_frames = 32};

View read_view(const Config& settings, const vit::VisionConfig& encoder) {
  const Config size = settings.section("size");
  for (const char* side : {"height", "width"}) {
    if (size.count(side, 224) != encoder.tile_size) {
      size.reject(side,
                  fmt::format("must be the vision encoder's image_size, {}", encoder.tile_size));
    }
  }
  return {encoder.slice(), read_filter(settings, Filter::kBilinear)};
}

class Gemma3 final : public Family {
 public:
  Gemma3(const Config& model, const Config& settings)
      : encoder_(read_vision_config(model, PixelScale::read(settings))),
        decoder_(DecoderConfig::read(model, static_cast<int>(encoder_.slice().extent(1).tokens()))),
        view_(read_view(settings, encoder_)),
        pan_and_scan_{
            .enabled = settings.get("do_pan_and_scan", false),
            .max_num_crops = read_count(settings, "pan_and_scan_max_num_crops", kMaxTiles, 4),
            .min_crop_size = settings.count("pan_and_scan_min_crop_size", 256),
            .min_ratio_to_activate =
                read_positive(settings, "pan_and_scan_min_ratio_to_activate", 1.2)} {}

  int context_length() const override { return decoder_.context_length; }
  PositionScheme position_scheme() const override { return PositionScheme::kSequential; }

  bool template_supports_video() const override { return false; }

  std::string_view placeholder(MediaKind kind) const override {
    return kind == MediaKind::kImage ? "<start_of_image>" : "<video>";
  }

  std::string_view media_token(MediaKind /*kind*/) const override { return "<image_soft_token>"; }

  MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const override {
    MediaLayout layout = media.kind == MediaKind::kImage
                             ? lay_out_image(media.size, view_, pan_and_scan_.with(options))
                             : lay_out_video(media, view_, kSampling.with(options));
    using enum SizeOption;
    layout.warn_of_unused(options, {kSplit, kMaxTiles, kPanAndScan});
    return layout;
  }

  MediaExtent largest(MediaKind kind, const MediaOptions& options,
                      std::optional<Size> /*source*/) const override {
    if (kind == MediaKind::kVideo) return view_.slice.extent(kSampling.with(options).max_frames);
    const PanAndScan cropping = pan_and_scan_.with(options);
    return view_.slice.extent(1 + (cropping.enabled ? cropping.max_num_crops : 0));
  }

  ModelCosts costs() const override { return {encoder_.costs(), decoder_.costs()}; }

  Network load(const nn::Loader& loader) const override {
    // The published checkpoints have no "model." prefix, and those from newer transformers do.
    const bool is_nested = loader.contains("model.language_model.norm.weight");
    const nn::Loader vision = is_nested ? loader["model"] : loader;
    return {.encoder = load_vision_encoder(encoder_, decoder_.width, vision),
            .decoder = load_decoder(
                decoder_, loader[is_nested ? "model.language_model" : "language_model.model"],
                loader[is_nested ? "lm_head" : "language_model.lm_head"])};
  }

 private:
  vit::VisionConfig encoder_;
  DecoderConfig decoder_;
  View view_;
  PanAndScan pan_and_scan_;
};

}  // namespace
}  // namespace stillframe::gemma

std::unique_ptr<stillframe::Family> stillframe::open_gemma3(const Repository& repository,
                                                            const Config& config) {
  return std::make_unique<gemma::Gemma3>(config, load_processor_settings(repository).image);
}
