#include "openai/media_kwargs.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "prune/registry.h"

namespace stillframe::openai {
namespace {

/// In vLLM, -1 lifts the limit.
constexpr int kUnlimited = -1;

bool names_sampling(const Config& settings) {
  return settings.contains("fps") || settings.contains("num_frames");
}

void read_fps(const Config& settings, std::optional<double>& option) {
  if (const auto fps = settings.find<double>("fps")) {
    option = *fps == kUnlimited ? std::numeric_limits<double>::infinity() : *fps;
  }
}

void read_sampling(const Config& settings, MediaOptions& options) {
  read_fps(settings, options.fps);
  if (const auto frames = settings.find<int>("num_frames")) {
    options.num_frames = *frames == kUnlimited ? std::numeric_limits<int>::max() : *frames;
  }
}

/// Scripts compute these, so they come as fractions, and as huge numbers that mean "no limit".
void read_size(const Config& settings, std::string_view key, std::optional<int>& option) {
  if (const auto size = settings.find<double>(key)) {
    using Limits = std::numeric_limits<int>;
    option = static_cast<int>(std::clamp<double>(*size, Limits::min(), Limits::max()));
  }
}

/// Each family has names of its own for these.
void read_tiling(const Config& processor, MediaOptions& options) {
  for (const char* key : {"do_image_splitting", "do_pan_and_scan"}) {
    if (const auto split = processor.find<bool>(key)) options.split_images = split;
  }
  for (const char* key : {"max_num_tiles", "pan_and_scan_max_num_crops"}) {
    read_size(processor, key, options.max_tiles);
  }
  read_size(processor, "pan_and_scan_min_crop_size", options.min_tile_edge);
  if (const auto aspect = processor.find<double>("pan_and_scan_min_ratio_to_activate")) {
    options.min_aspect_to_split = aspect;
  }
}

void read_background(const Config& settings, Colour& background) {
  constexpr std::string_view kKey = "rgba_background_color";
  const auto channels = settings.find<std::vector<int>>(kKey);
  if (!channels) return;
  const auto is_byte = [](int channel) { return channel >= 0 && channel <= UINT8_MAX; };
  if (channels->size() != background.size() || !std::ranges::all_of(*channels, is_byte)) {
    settings.reject(kKey, "must be three numbers from 0 to 255");
  }
  std::ranges::copy(*channels, background.begin());
}

/// Selects the method for each kind of media that it serves.
void read_pruner(const Config& processor, MediaOptions& options) {
  const auto name = processor.find<std::string>("pruner_strategy");
  if (!name) return;
  const bool serves_images = find_method(*name, MediaKind::kImage).has_value();
  if (serves_images) options.image_pruning.method = name;
  // A name that serves neither is then refused, with the choices.
  if (find_method(*name, MediaKind::kVideo) || !serves_images) options.video_pruning.method = name;
}

}  // namespace

ParsedMediaOptions parse_media_kwargs(const Config& media_io, const Config& processor,
                                      const MediaOptions& base) {
  const Config video = media_io.section("video");
  ParsedMediaOptions parsed{
      .options = base,
      .timing = {video.find<std::vector<int>>("frames_indices"),
                 video.find<int>("total_num_frames"), video.find<double>("duration")}};
  MediaOptions& options = parsed.options;
  if (names_sampling(processor) || names_sampling(video)) {
    options.fps.reset();
    options.num_frames.reset();
  }
  read_sampling(processor, options);
  read_sampling(video, options);
  options = parse_video_choice(video).over(options);
  read_background(media_io.section("image"), options.background);
  read_tiling(processor, options);
  read_size(processor, "min_pixels", options.min_pixels);
  read_size(processor, "max_pixels", options.max_pixels);
  read_size(processor.section("size"), "shortest_edge", options.shortest_edge);
  read_size(processor.section("size"), "longest_edge", options.longest_edge);
  read_pruner(processor, options);

  const auto warn_of_others = [&](const Config& settings, std::string_view path,
                                  std::initializer_list<std::string_view> known) {
    for (const std::string& key : settings.keys()) {
      if (std::ranges::find(known, key) != known.end()) continue;
      if (parsed.warnings.size() == kMostWarnings) return;
      parsed.warnings.push_back(fmt::format("{}.{:.100} is not known, and was ignored", path, key));
    }
  };
  warn_of_others(media_io, "media_io_kwargs", {"image", "video"});
  warn_of_others(media_io.section("image"), "media_io_kwargs.image", {"rgba_background_color"});
  warn_of_others(
      video, "media_io_kwargs.video",
      {"duration", "end", "fps", "frames_indices", "num_frames", "start", "total_num_frames"});
  warn_of_others(
      processor, "mm_processor_kwargs",
      {"do_image_splitting", "do_pan_and_scan", "fps", "max_num_tiles", "max_pixels", "min_pixels",
       "num_frames", "pan_and_scan_max_num_crops", "pan_and_scan_min_crop_size",
       "pan_and_scan_min_ratio_to_activate", "pruner_strategy", "size"});
  warn_of_others(processor.section("size"), "mm_processor_kwargs.size",
                 {"longest_edge", "shortest_edge"});
  return parsed;
}

VideoChoice parse_video_choice(const Config& settings, VideoChoice base) {
  if (const auto start = settings.find<double>("start")) base.start = start;
  if (const auto end = settings.find<double>("end")) base.end = end;
  read_fps(settings, base.fps);
  return base;
}

void warn_of_idle_pruning(ParsedMediaOptions& parsed) {
  const MediaOptions& options = parsed.options;
  if (options.video_reuse_threshold != MediaOptions().video_reuse_threshold &&
      !options.video_reuse && options.video_pruning.method != "changed") {
    parsed.warnings.emplace_back("the video reuse threshold changes no answer while reuse is off");
  }
  for (const auto& [kind, own, other] :
       {std::tuple{MediaKind::kVideo, options.video_pruning, options.image_pruning},
        {MediaKind::kImage, options.image_pruning, options.video_pruning}}) {
    if (!own.method || own.method == "none") continue;
    const bool needs_rate = find_method(*own.method, kind)->traits.needs_rate;
    // pruner_strategy names a method for both kinds, and a rate for either puts it to use.
    const bool has_rate = own.rate > 0 || (other.method == own.method && other.rate > 0);
    if (needs_rate == has_rate) continue;
    parsed.warnings.push_back(
        fmt::format("the {} pruning method '{}' {}", name_of(kind), *own.method,
                    needs_rate ? "does nothing without a rate" : "ignores the rate"));
  }
}

}  // namespace stillframe::openai
