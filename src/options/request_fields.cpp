#include "options/request_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "options/checks.h"
#include "options/readers.h"
#include "options/table.h"
#include "prune/registry.h"

namespace stillframe::options {
namespace {

// Ignoring one of these keys would show the model other frames or pixels than the sender asked for.
// Some belong to other processors. The rest are ours, and are refused only in the wrong object.
// clang-format off
constexpr auto kUnsupportedKwargs = std::to_array<std::string_view>({
    "end", "fps", "image_mean", "image_std", "images_kwargs", "max_dynamic_patch", "max_frames",
    "max_image_size", "max_pixels", "min_frames", "min_pixels", "nframes", "num_frames",
    "resample", "resized_height", "resized_width", "start", "total_pixels", "video_end",
    "video_start", "videos_kwargs"});
// clang-format on

std::string unknown_key_warning(const Config& object, std::string_view key) {
  return fmt::format("{}.{:.100} is not known, and was ignored", object.path(), key);
}

/// Reads each key of `object`, which lies at `path` in a request, and of the objects inside it.
void read_object(const Table& table, const Config& object, const std::string& path,
                 std::vector<std::string>& warnings) {
  for (const std::string& key : object.keys()) {
    const std::string field = fmt::format("{}.{}", path, key);
    const auto owner = std::ranges::find_if(
        table, [&](const Option& option) { return std::ranges::count(option.request, field) > 0; });
    const auto lies_inside = [prefix = field + "."](const Option& option) {
      return option.request.front().starts_with(prefix);
    };
    const bool is_one_key = key.find('.') == std::string::npos;
    if (is_one_key && owner != table.end()) {
      owner->set({object, key});
    } else if (is_one_key && std::ranges::any_of(table, lies_inside)) {
      read_object(table, object.section(key), field, warnings);
    } else if (std::ranges::count(kUnsupportedKwargs, key) > 0) {
      object.reject(key, "is not supported");
    } else if (warnings.size() < kMostWarnings) {
      warnings.push_back(unknown_key_warning(object, key));
    }
  }
}

/// Reads the options that stand at the top level of a body.
void read_top_level(const Table& table, const Config& body) {
  for (const Option& option : table) {
    for (const std::string_view field : option.request) {
      if (field.empty() || field.find('.') != std::string_view::npos) continue;
      if (body.contains(field)) option.set({body, std::string(field)});
    }
  }
}

}  // namespace

ParsedMediaOptions read_media_kwargs(const Config& media_io, const Config& processor,
                                     const MediaOptions& base) {
  ParsedMediaOptions parsed{.options = base};
  const Config video = media_io.section("video");
  for (const Config* object : {&processor, &video}) {
    if (!object->contains("fps") && !object->contains("num_frames")) continue;
    parsed.options.fps.reset();
    parsed.options.num_frames.reset();
  }
  for (const char* key : {"do_normalize", "do_rescale"}) {
    if (!processor.get(key, true)) processor.reject(key, "can only be true");
  }

  Table table = options_of(parsed.options);
  std::ranges::move(options_of(parsed.timing), std::back_inserter(table));
  // Qwen's tools give the processor a list of rates, one for each video.
  Option& fps = *std::ranges::find(table, "fps", &Option::name);
  const auto read_one_rate = fps.read;
  fps.read = [&](const Value& value) {
    std::vector<double> rates = read_rates(value);
    if (rates.size() <= 1) return read_one_rate(value);
    if (!video.contains("fps")) parsed.fps_of_each_video = std::move(rates);
  };
  read_object(table, processor, "mm_processor_kwargs", parsed.warnings);
  fps.read = read_one_rate;
  read_object(table, media_io, "media_io_kwargs", parsed.warnings);
  return parsed;
}

ParsedMediaOptions read_media_fields(const Config& body, const MediaOptions& base,
                                     Spelling spelling) {
  ParsedMediaOptions parsed =
      read_media_kwargs(body.section("media_io_kwargs"), body.section("mm_processor_kwargs"), base);
  read_top_level(options_of(parsed.options), body);
  check(parsed.options);
  warn_of_idle_pruning(parsed, spelling);
  return parsed;
}

void warn_of_idle_pruning(ParsedMediaOptions& parsed, Spelling spelling) {
  const auto warn = [&](const Diagnostic& note) { parsed.warnings.push_back(note.text(spelling)); };
  const MediaOptions& media = parsed.options;
  if (media.video_reuse_threshold != MediaOptions().video_reuse_threshold && !media.video_reuse &&
      media.video_pruning.method != "changed") {
    warn({.option = "video_reuse_threshold",
          .cause = "changes no answer while reuse is off",
          .remedies = {{"turn on", "video_reuse"}}});
  }
  for (const auto& [kind, own, other] :
       {std::tuple{MediaKind::kVideo, media.video_pruning, media.image_pruning},
        {MediaKind::kImage, media.image_pruning, media.video_pruning}}) {
    if (!own.method || own.method == "none") continue;
    const bool needs_rate = find_method(*own.method, kind)->traits.needs_rate;
    // pruner_strategy names a method for both kinds, and a rate for either puts it to use.
    const bool has_rate = own.rate > 0 || (other.method == own.method && other.rate > 0);
    if (needs_rate == has_rate) continue;
    warn({.cause = fmt::format("the {} pruning method '{}' {}", name_of(kind), *own.method,
                               needs_rate ? "does nothing without a rate" : "ignores the rate"),
          .remedies = {
              {needs_rate ? "set" : "leave out", fmt::format("{}_pruning_rate", name_of(kind))}}});
  }
}

const std::vector<std::string_view>& part_keys() {
  static const std::vector<std::string_view> keys = [] {
    std::vector<std::string_view> found;
    for (const Option& option : all_options()) {
      if (!option.part_key.empty()) found.push_back(option.part_key);
    }
    return found;
  }();
  return keys;
}

PartOptions read_part_options(const Config& part, const PartOptions& base) {
  MediaOptions media = base.over({});
  for (const Option& option : options_of(media)) {
    const std::string key(option.part_key);
    if (!key.empty() && part.contains(key)) option.set({part, key});
  }
  if (media.start && media.end && *media.end <= *media.start) {
    part.reject(part.contains("end") ? "end" : "start",
                fmt::format("leaves nothing: the end ({:g} s) must be after the start ({:g} s)",
                            *media.end, *media.start));
  }
  const bool has_detail = media.image_detail != ImageDetail::kAuto;
  return {.start = media.start,
          .end = media.end,
          .fps = media.fps,
          .video_track = media.video_track,
          .image_detail = has_detail ? std::optional(media.image_detail) : std::nullopt,
          .min_pixels = media.min_pixels,
          .max_pixels = media.max_pixels};
}

void take_media_options(const MediaOptions& media, WatchOptions& watch) {
  watch.fps = media.fps.value_or(watch.fps);
  watch.start = media.start;
  watch.end = media.end;
  watch.video_track = media.video_track;
}

WatchOptions read_watch_fields(const Config& body, std::vector<std::string_view>& known) {
  WatchOptions watch;
  MediaOptions media;
  for (const Table& table : {options_of(watch), options_of(media), options_of(watch.sampling)}) {
    for (const Option& option : table) {
      if ((option.doors & kWatch) == 0) continue;
      known.push_back(option.name);
      if (body.contains(option.name)) option.set({body, std::string(option.name)});
    }
  }
  take_media_options(media, watch);
  return watch;
}

SamplingOptions read_sampling_fields(const Config& body, SamplingOptions base) {
  read_top_level(options_of(base), body);
  return base;
}

SamplingOptions default_sampling(const Config& generation_config, const Config& overrides) {
  SamplingOptions sampling{.temperature = 1};
  for (const Config* config : {&generation_config, &overrides}) {
    for (const Option& option : options_of(sampling)) {
      const std::string key(option.name);
      // A checkpoint's value is not even checked if an override replaces it.
      const bool is_replaced = config != &overrides && overrides.contains(key);
      if ((option.doors & kGenerationConfig) == 0 || is_replaced) continue;
      if (config->contains(key)) option.set({*config, key});
    }
    if (!config->get("do_sample", true)) sampling.temperature = 0;
    if (config->contains("max_new_tokens")) sampling.max_tokens = config->count("max_new_tokens");
  }
  return sampling;
}

void check_generation_overrides(const Config& overrides, std::vector<std::string>& warnings) {
  default_sampling({}, overrides);
  for (const std::string& key : overrides.keys()) {
    if (key == "do_sample" || key == "max_new_tokens" || find_option(key, kGenerationConfig))
      continue;
    warnings.push_back(unknown_key_warning(overrides, key));
  }
}

}  // namespace stillframe::options
