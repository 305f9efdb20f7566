#include "models/gemma4/gemma4.h"

#include "models/gemma4/decoder.h"
#include "models/gemma4/layouts.h"
#include "models/gemma4/vision_encoder.h"
#include "models/settings.h"

namespace stillframe::gemma4 {
namespace {

Scaling read_scaling(const Config& settings, const VisionConfig& encoder, int usual_tokens) {
  for (const auto& [key, size] :
       {std::pair{"patch_size", encoder.patch_size}, {"pooling_kernel_size", encoder.pool_size}}) {
    if (settings.count(key, size) != size) {
      settings.reject(key, fmt::format("must be {}, as in config.json", size));
    }
  }
  return {.tokens = read_count(settings, "max_soft_tokens", kMaxSoftTokens, usual_tokens),
          .patch_size = encoder.patch_size,
          .pool_size = encoder.pool_size,
          .filter = read_filter(settings, Filter::kBicubic)};
}

class Gemma4 final : public Family {
 public:
  Gemma4(const Config& model, const ProcessorSettings& settings)
      : encoder_(VisionConfig::read(model.section("vision_config"), settings)),
        decoder_(DecoderConfig::read(model)),
        image_scaling_(read_scaling(settings.image, encoder_, 280)),
        frame_scaling_(read_scaling(settings.video, encoder_, kFewestSoftTokens)),
        frames_(settings.video.count("num_frames", 32)) {}

  int context_length() const override { return decoder_.context_length; }
  PositionScheme position_scheme() const override { return PositionScheme::kSequential; }

  std::string_view placeholder(MediaKind kind) const override {
    return kind == MediaKind::kImage ? "<|image|>" : "<|video|>";
  }

  MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const override {
    const Scaling scaling = scaling_for(media.kind, options);
    MediaLayout layout =
        media.kind == MediaKind::kImage
            ? lay_out_image(media.size, scaling)
            : lay_out_video(media, scaling, options.fps, options.num_frames.value_or(frames_));
    if (scaling.tokens > kFewestSoftTokens) layout.remedies.push_back({"lower", "max_soft_tokens"});
    layout.warn_of_unused(options, {SizeOption::kSoftTokens});
    return layout;
  }

  // Even a small picture is scaled up to fill its tokens, so the source's size does not lower the
  // bound.
  MediaExtent largest(MediaKind kind, const MediaOptions& options,
                      std::optional<Size> /*source*/) const override {
    const Scaling scaling = scaling_for(kind, options);
    const int side = scaling.token_side();
    return scaling.slice_of({scaling.tokens * side, side})
        .extent(kind == MediaKind::kImage ? 1 : options.num_frames.value_or(frames_));
  }

  ModelCosts costs() const override { return {encoder_.costs(), decoder_.costs()}; }

  Network load(const nn::Loader& loader) const override {
    const nn::Loader model = loader["model"];
    model["audio_tower"].ignore_all();
    model["embed_audio"].ignore_all();
    return {.encoder = load_vision_encoder(encoder_, decoder_.width, model),
            .decoder = load_decoder(decoder_, model["language_model"], loader["lm_head"])};
  }

 private:
  Scaling scaling_for(MediaKind kind, const MediaOptions& options) const {
    Scaling scaling = kind == MediaKind::kImage ? image_scaling_ : frame_scaling_;
    scaling.tokens = options.max_soft_tokens.value_or(scaling.tokens);
    if (options.image_detail == ImageDetail::kLow)
      scaling.tokens = std::min(scaling.tokens, kFewestSoftTokens);
    return scaling;
  }

  VisionConfig encoder_;
  DecoderConfig decoder_;
  Scaling image_scaling_;
  Scaling frame_scaling_;
  int frames_;
};

}  // namespace
}  // namespace stillframe::gemma4

std::unique_ptr<stillframe::Family> stillframe::open_gemma4(const Repository& repository,
                                                            const Config& config) {
  return std::make_unique<gemma4::Gemma4>(config, load_processor_settings(repository));
}
