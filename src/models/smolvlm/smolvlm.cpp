#include "models/smolvlm/smolvlm.h"

#include <algorithm>

#include "models/llama/decoder.h"
#include "models/settings.h"
#include "models/smolvlm/layouts.h"
#include "models/smolvlm/vision_encoder.h"

namespace stillframe::smolvlm {
namespace {

Scaling read_scaling(const Config& settings, const vit::VisionConfig& encoder) {
  const Config tile = settings.section("max_image_size");
  if (tile.count("longest_edge", 364) != encoder.tile_size) {
    tile.reject("longest_edge",
                fmt::format("must be the vision encoder's image_size, {}", encoder.tile_size));
  }
  const Config size = settings.contains("size")
                          ? settings.section("size")
                          : settings.section("video_sampling").section("video_size");
  return {.longest_edge = size.count("longest_edge", 1456),
          .filter = read_filter(settings, Filter::kLanczos),
          .slice = encoder.slice()};
}

FrameSampling read_sampling(const Config& settings) {
  const Config nested = settings.section("video_sampling");
  if (nested.contains("fps")) return {read_positive(nested, "fps", 1), nested.count("max_frames")};
  return {read_positive(settings, "fps", 1), settings.count("num_frames", 64)};
}

llama::DecoderConfig read_decoder(const Config& model) {
  const Config text = model.section("text_config");
  if (const auto type = text.get<std::string>("model_type", "llama"); type != "llama") {
    text.reject("model_type", fmt::format("is '{}', and only 'llama' is supported", type));
  }
  return llama::DecoderConfig::read(model, text, {});
}

class SmolVlm final : public Family {
 public:
  SmolVlm(const Config& model, const ProcessorSettings& settings)
      : decoder_(read_decoder(model)),
        encoder_(read_vision_config(model, PixelScale::read(settings.image))),
        image_scaling_(read_scaling(settings.image, encoder_)),
        frame_scaling_(read_scaling(settings.video, encoder_)),
        sampling_(read_sampling(settings.video)),
        split_images_(settings.image.get("do_image_splitting", true)) {
    if (PixelScale::read(settings.video) != encoder_.pixel_scale) {
      settings.video.reject("image_mean", "and image_std must be the same as for images");
    }
  }

  int context_length() const override { return decoder_.context_length; }
  PositionScheme position_scheme() const override { return PositionScheme::kSequential; }

  bool template_supports_video() const override { return false; }
  bool reads_schemas() const override { return false; }

  std::string_view placeholder(MediaKind kind) const override {
    return kind == MediaKind::kImage ? "<image>" : "<video>";
  }

  std::string_view media_token(MediaKind /*kind*/) const override { return "<image>"; }

  MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const override {
    const bool is_image = media.kind == MediaKind::kImage;
    Scaling scaling = is_image ? image_scaling_ : frame_scaling_;
    scaling.longest_edge = options.longest_edge.value_or(scaling.longest_edge);
    if (is_image && options.image_detail == ImageDetail::kOwnSize) {
      scaling.longest_edge =
          std::min(scaling.longest_edge, std::max(media.size.width, media.size.height));
    }
    const bool splits =
        options.image_detail != ImageDetail::kLow && options.split_images.value_or(split_images_);
    MediaLayout layout = is_image ? lay_out_image(media.size, scaling, splits)
                                  : lay_out_video(media, scaling, sampling_.with(options));
    layout.warn_of_unused(options, {SizeOption::kSplit, SizeOption::kLongestEdge});
    return layout;
  }

  // Even a small image is scaled up to longest_edge, so the source's size does not lower the bound.
  MediaExtent largest(MediaKind kind, const MediaOptions& options,
                      std::optional<Size> /*source*/) const override {
    constexpr Size kLargeSquare{1 << 14, 1 << 14};
    if (kind == MediaKind::kImage) return lay_out({.size = kLargeSquare}, options).extent();
    return encoder_.slice().extent(sampling_.with(options).max_frames);
  }

  ModelCosts costs() const override { return {encoder_.costs(), decoder_.costs()}; }

  Network load(const nn::Loader& loader) const override {
    return {.encoder = load_vision_encoder(encoder_, decoder_.width, loader["model"]),
            .decoder = load_decoder(decoder_, loader["model.text_model"], loader["lm_head"])};
  }

 private:
  llama::DecoderConfig decoder_;
  vit::VisionConfig encoder_;
  Scaling image_scaling_;
  Scaling frame_scaling_;
  FrameSampling sampling_;
  bool split_images_;
};

}  // namespace
}  // namespace stillframe::smolvlm

std::unique_ptr<stillframe::Family> stillframe::open_smolvlm(const Repository& repository,
                                                             const Config& config) {
  return std::make_unique<smolvlm::SmolVlm>(config, load_processor_settings(repository));
}
