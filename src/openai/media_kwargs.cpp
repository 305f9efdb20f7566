#include "openai/media_kwargs.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "prune/registry.h"

namespace stillframe::openai {
namespace {

/// In vLLM, -1 lifts the limit.
constexpr int kUnlimited = -1;

// Ignoring one of these would show the model other frames or pixels than its sender asked for. Some
// belong to other processors. The rest are ours, and are refused only when they are in the wrong
// object.
// clang-format off
constexpr auto kUnsupportedKwargs = std::to_array<std::string_view>({
    "end", "fps", "image_mean", "image_std", "images_kwargs", "max_dynamic_patch", "max_frames",
    "max_image_size", "max_pixels", "min_frames", "min_pixels", "nframes", "num_frames",
    "resample", "resized_height", "resized_width", "start", "total_pixels", "video_end", "video_start",
    "videos_kwargs"});
// clang-format on

bool names_sampling(const Config& settings) {
  return settings.contains("fps") || settings.contains("num_frames");
}

/// A rate, or a list with one for each video.
std::vector<double> read_rates(const Config& settings) {
  auto rates = settings.get<std::vector<double>>("fps", {});
  std::ranges::replace(rates, kUnlimited, std::numeric_limits<double>::infinity());
  return rates;
}

void read_fps(const Config& settings, std::optional<double>& option) {
  const std::vector<double> rates = read_rates(settings);
  if (rates.size() > 1) settings.reject("fps", "must be one number here");
  if (!rates.empty()) option = rates.front();
}

/// `Options` is `MediaOptions` or `PartOptions`.
template <class Options>
void read_part_of_video(const Config& settings, Options& options) {
  if (const auto start = settings.find<double>("start")) options.start = start;
  if (const auto end = settings.find<double>("end")) options.end = end;
  if (const auto track = settings.find<int>("track")) options.video_track = track;
}

void read_num_frames(const Config& settings, MediaOptions& options) {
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
  if (std::vector<double> rates = read_rates(processor); rates.size() == 1) {
    options.fps = rates.front();
  } else if (!video.contains("fps")) {
    parsed.fps_of_each_video = std::move(rates);
  }
  read_fps(video, options.fps);
  read_num_frames(processor, options);
  read_num_frames(video, options);
  read_part_of_video(video, options);
  read_background(media_io.section("image"), options.background);
  read_tiling(processor, options);
  read_size(processor, "min_pixels", options.min_pixels);
  read_size(processor, "max_pixels", options.max_pixels);
  read_size(processor.section("size"), "shortest_edge", options.shortest_edge);
  read_size(processor.section("size"), "longest_edge", options.longest_edge);
  read_pruner(processor, options);
  for (const char* key : {"do_normalize", "do_rescale"}) {
    if (!processor.get(key, true)) processor.reject(key, "can only be true");
  }

  const auto warn_of_others = [&](const Config& settings, std::string_view path,
                                  std::initializer_list<std::string_view> known) {
    for (const std::string& key : settings.keys()) {
      if (std::ranges::find(known, key) != known.end()) continue;
      if (std::ranges::count(kUnsupportedKwargs, key) > 0) settings.reject(key, "is not supported");
      if (parsed.warnings.size() == kMostWarnings) continue;
      parsed.warnings.push_back(fmt::format("{}.{:.100} is not known, and was ignored", path, key));
    }
  };
  warn_of_others(media_io, "media_io_kwargs", {"image", "video"});
  warn_of_others(media_io.section("image"), "media_io_kwargs.image", {"rgba_background_color"});
  warn_of_others(video, "media_io_kwargs.video",
                 {"duration", "end", "fps", "frames_indices", "num_frames", "start",
                  "total_num_frames", "track"});
  warn_of_others(
      processor, "mm_processor_kwargs",
      {"do_image_splitting", "do_pan_and_scan", "fps", "max_num_tiles", "max_pixels", "min_pixels",
       "num_frames", "pan_and_scan_max_num_crops", "pan_and_scan_min_crop_size",
       "pan_and_scan_min_ratio_to_activate", "pruner_strategy", "size"});
  warn_of_others(processor.section("size"), "mm_processor_kwargs.size",
                 {"longest_edge", "shortest_edge"});
  return parsed;
}

PartOptions parse_part_options(const Config& settings, PartOptions base) {
  read_part_of_video(settings, base);
  read_fps(settings, base.fps);
  read_size(settings, "min_pixels", base.min_pixels);
  read_size(settings, "max_pixels", base.max_pixels);
  const auto detail = settings.get<std::string>("detail", "auto");
  if (detail == "low") {
    base.image_detail = ImageDetail::kLow;
  } else if (detail != "auto" && detail != "high" && detail != "original") {
    settings.reject("detail", "must be auto, low, high or original");
  }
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
