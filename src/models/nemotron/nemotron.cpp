#include "models/nemotron/nemotron.h"

#include <algorithm>

#include "base/numbers.h"
#include "models/nemotron/decoder.h"
#include "models/nemotron/layouts.h"
#include "models/nemotron/vision_encoder.h"
#include "models/settings.h"

namespace stillframe::nemotron {
namespace {

constexpr FrameSampling kSampling{.fps = 2, .max_frames = 32};

/// preprocessor_config.json repeats some settings of config.json, and the two must agree.
void check_processor(const Config& settings, const vit::VisionConfig& encoder) {
  if (settings.count("image_size", encoder.tile_size) != encoder.tile_size) {
    settings.reject("image_size", "must be the same as force_image_size in config.json");
  }
  if (settings.contains("norm_mean") &&
      PixelScale::normalizing(settings, "norm_mean", "norm_std") != encoder.pixel_scale) {
    settings.reject("norm_mean", "and norm_std must be the same as in config.json");
  }
}

class Nemotron final : public Family {
 public:
  Nemotron(const Config& model, const Config& settings)
      : encoder_(VisionConfig::read(model)),
        decoder_(DecoderConfig::read(model.section("llm_config"))),
        max_tiles_(read_count(settings, "max_num_tiles", kMaxTiles, 12)),
        has_thumbnail_(settings.get("use_thumbnail", model.get("use_thumbnail", true))) {
    check_processor(settings, encoder_.trunk);
  }

  int context_length() const override { return decoder_.context_length; }
  PositionScheme position_scheme() const override { return PositionScheme::kSequential; }

  std::string_view placeholder(MediaKind kind) const override {
    return kind == MediaKind::kImage ? "<image>" : "<video>";
  }

  std::string_view media_token(MediaKind /*kind*/) const override { return "<image>"; }

  MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const override {
    MediaLayout layout = media.kind == MediaKind::kImage
                             ? lay_out_image(media.size, tile(), tiling(options, media.size))
                             : lay_out_video(media, tile(), kSampling.with(options));
    layout.warn_of_unused(options, {SizeOption::kSplit, SizeOption::kMaxTiles});
    return layout;
  }

  MediaExtent largest(MediaKind kind, const MediaOptions& options,
                      std::optional<Size> /*source*/) const override {
    if (kind == MediaKind::kVideo) return tile().extent(kSampling.with(options).max_frames);
    const int tiles = tiling(options, std::nullopt).max_tiles;
    return tile().extent(tiles + (has_thumbnail_ && tiles > 1 ? 1 : 0));
  }

  ModelCosts costs() const override { return {encoder_.costs(), decoder_.costs()}; }

  Network load(const nn::Loader& loader) const override {
    return {.encoder = load_vision_encoder(encoder_, decoder_.width, loader),
            .decoder = load_decoder(decoder_, loader["language_model"])};
  }

 private:
  SliceShape tile() const { return encoder_.trunk.slice(); }

  Tiling tiling(const MediaOptions& options, std::optional<Size> image) const {
    const bool splits =
        options.image_detail != ImageDetail::kLow && options.split_images.value_or(true);
    int max_tiles = splits ? options.max_tiles.value_or(max_tiles_) : 1;
    if (image && options.image_detail == ImageDetail::kOwnSize) {
      const int side = tile().pixels.width;
      max_tiles = std::min(max_tiles, ceil_div(image->width, side) * ceil_div(image->height, side));
    }
    return {max_tiles, has_thumbnail_};
  }

  VisionConfig encoder_;
  DecoderConfig decoder_;
  int max_tiles_;
  bool has_thumbnail_;
};

}  // namespace
}  // namespace stillframe::nemotron

std::unique_ptr<stillframe::Family> stillframe::open_nemotron(const Repository& repository,
                                                              const Config& config) {
  return std::make_unique<nemotron::Nemotron>(
      config, load_optional(repository, "preprocessor_config.json"));
}
