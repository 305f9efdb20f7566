#include "models/qwen/qwen_vl.h"

#include <utility>

#include "models/rope_settings.h"

namespace stillframe::qwen {
namespace {

PixelScale read_pixel_scale(const Config& settings) {
  // These keys are required: every published model has them, and their defaults in transformers
  // differ between generations.
  for (const char* key : {"image_mean", "image_std"}) {
    if (!settings.contains(key)) settings.reject(key, "is missing");
  }
  return PixelScale::read(settings);
}

float read_vision_theta(const Config& vision) {
  const Config rope = rope_settings(vision);
  for (const char* key : {"rope_type", "type"}) {
    const auto type = rope.get<std::string>(key, "axial");
    if (type != "axial" && type != "default") {
      rope.reject(key, fmt::format("is '{}', which is not supported", type));
    }
  }
  return static_cast<float>(
      read_positive(rope, "rope_theta", read_positive(vision, "rope_theta", 10000)));
}

VisionConfig read_vision_config(const Config& vision, const ProcessorSettings& settings,
                                const VisionDefaults& defaults) {
  const int width = read_count(vision, defaults.width_key, kMaxWidth, defaults.width);
  const int heads = vision.count("num_heads", 16);
  if (width % (4 * heads) != 0 || width / heads > kMaxHeadSize) {
    vision.reject("num_heads",
                  fmt::format("must give heads of a multiple of 4, up to {}", kMaxHeadSize));
  }
  const PixelScale pixel_scale = read_pixel_scale(settings.image);
  if (read_pixel_scale(settings.video) != pixel_scale) {
    settings.video.reject("image_mean", "and image_std must be the same as for images");
  }
  return {.patch_size = read_count(vision, "patch_size", 256, defaults.patch_size),
          .merge_size = read_count(vision, "spatial_merge_size", 16, 2),
          .frames = read_count(vision, "temporal_patch_size", 16, 2),
          .layers = read_count(vision, "depth", kMaxLayers, defaults.layers),
          .width = width,
          .heads = {heads, heads, width / heads},
          .rope_theta = read_vision_theta(vision),
          .pixel_scale = pixel_scale};
}

/// Reads a limit on the area in pixels. Its older name (max_pixels) overrides its newer one
/// (longest_edge, which for Qwen is also an area). The older one may be inside "size" or beside it.
double read_pixel_limit(const Config& settings, std::string_view older, std::string_view newer) {
  const Config size = settings.section("size");
  const double limit = settings.contains(older) ? settings.get<double>(older)
                       : size.contains(older)   ? size.get<double>(older)
                                                : size.get<double>(newer);
  if (limit < 1) settings.reject(older, "must be at least 1");
  return limit;
}

Scaling read_scaling(const Config& settings, const VisionConfig& encoder) {
  for (const auto& [key, size] : {std::pair{"patch_size", encoder.patch_size},
                                  {"merge_size", encoder.merge_size},
                                  {"temporal_patch_size", encoder.frames}}) {
    if (settings.count(key, size) != size) {
      settings.reject(key, fmt::format("must be {}, as in config.json", size));
    }
  }
  return {.min_pixels = read_pixel_limit(settings, "min_pixels", "shortest_edge"),
          .max_pixels = read_pixel_limit(settings, "max_pixels", "longest_edge"),
          .filter = read_filter(settings, Filter::kBicubic),
          .patch_size = encoder.patch_size,
          .merge_size = encoder.merge_size,
          .frames = encoder.frames};
}

FrameSampling read_frame_sampling(const Config& settings) {
  if (settings.contains("num_frames")) {
    settings.reject("num_frames", "is not supported; set min_frames and max_frames instead");
  }
  if (settings.get("cap_pixels_per_frame", false)) {
    settings.reject("cap_pixels_per_frame", "is not supported");
  }
  return {.fps = read_positive(settings, "fps", 2),
          .max_frames = settings.count("max_frames", 768),
          .min_frames = settings.count("min_frames", 4)};
}

}  // namespace

QwenVl::QwenVl(const Config& model, const ProcessorSettings& settings, llama::DecoderConfig decoder,
               const VisionDefaults& defaults)
    : decoder_(std::move(decoder)),
      encoder_(read_vision_config(model.section("vision_config"), settings, defaults)),
      image_scaling_(read_scaling(settings.image, encoder_)),
      video_scaling_(read_scaling(settings.video, encoder_)),
      sampling_(read_frame_sampling(settings.video)) {}

std::string_view QwenVl::placeholder(MediaKind kind) const {
  return kind == MediaKind::kImage ? "<|image_pad|>" : "<|video_pad|>";
}

std::string QwenVl::placeholder_in_text(MediaKind kind) const {
  return fmt::format("<|vision_start|>{}<|vision_end|>", placeholder(kind));
}

Scaling QwenVl::scaling_for(MediaKind kind, const MediaOptions& options) const {
  Scaling scaling = kind == MediaKind::kImage ? image_scaling_ : video_scaling_;
  const auto first_given = [](std::optional<int> older, std::optional<int> newer, double own) {
    return older ? *older : newer ? *newer : own;
  };
  scaling.max_pixels = first_given(options.max_pixels, options.longest_edge, scaling.max_pixels);
  // If the user sets max_pixels below the model's default min_pixels, the user's value wins.
  scaling.min_pixels = first_given(options.min_pixels, options.shortest_edge,
                                   std::min(scaling.min_pixels, scaling.max_pixels));
  scaling.is_low_detail = options.image_detail == ImageDetail::kLow;
  return scaling;
}

MediaExtent QwenVl::largest(MediaKind kind, const MediaOptions& options,
                            std::optional<Size> source) const {
  const bool is_video = kind == MediaKind::kVideo;
  return largest_extent(scaling_for(kind, options), source,
                        is_video ? options.num_frames.value_or(sampling_.max_frames) : 1,
                        is_video && frames_share_pixels());
}

MediaLayout QwenVl::lay_out(const MediaInfo& media, const MediaOptions& options) const {
  const bool is_image = media.kind == MediaKind::kImage;
  const Scaling scaling = scaling_for(media.kind, options);
  const FrameSampling sampling = sampling_.with(options);
  MediaLayout layout =
      is_image ? lay_out_image(media.size, scaling) : lay_out_video(media, scaling, sampling);
  using enum SizeOption;
  layout.warn_of_unused(options, {kPixels, kShortestEdge, kLongestEdge});
  return layout;
}

Network QwenVl::load(const nn::Loader& loader) const {
  // Qwen2-VL and Qwen2.5-VL were published with "visual" at the top level. Newer versions of
  // transformers save it as "model.visual".
  const bool has_old_names = loader.contains("visual.patch_embed.proj.weight") ||
                             loader.contains("model.embed_tokens.weight");
  loader["mtp"].ignore_all();  // Qwen3.5's layer that guesses several tokens ahead.
  return {.encoder = make_vision_encoder(
              loader.platform(), encoder_,
              load_vision_encoder(loader[has_old_names ? "visual" : "model.visual"])),
          .decoder = load_language_model(loader[has_old_names ? "model" : "model.language_model"],
                                         loader["lm_head"])};
}

}  // namespace stillframe::qwen
