#include "openai/media_kwargs.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "prune/registry.h"

namespace stillframe::openai {
namespace {

/// In vLLM, -1 lifts the limit.
constexpr int kUnlimited = -1;

void read_sampling(const Config& settings, MediaOptions& options) {
  if (const auto fps = settings.find<double>("fps")) {
    options.fps = *fps == kUnlimited ? std::numeric_limits<double>::infinity() : *fps;
  }
  if (const auto frames = settings.find<int>("num_frames")) {
    options.num_frames = *frames == kUnlimited ? std::numeric_limits<int>::max() : *frames;
  }
}

/// Scripts compute these, so they come as fractions, and as huge numbers that mean "no limit".
std::optional<int> read_size(const Config& settings, std::string_view key) {
  const auto size = settings.find<double>(key);
  if (!size) return std::nullopt;
  return static_cast<int>(
      std::clamp<double>(*size, std::numeric_limits<int>::min(), std::numeric_limits<int>::max()));
}

/// Selects the method for each kind of media that it serves.
void read_pruner(const Config& processor, MediaOptions& options) {
  const auto name = processor.find<std::string>("pruner_strategy");
  if (!name) return;
  if (find_pruner(*name, MediaKind::kImage)) options.image_pruning.method = name;
  // A name that serves neither is then refused, with the choices.
  if (find_pruner(*name, MediaKind::kVideo) || !options.image_pruning.method) {
    options.video_pruning.method = name;
  }
}

}  // namespace

ParsedMediaOptions parse_media_kwargs(const Config& media_io, const Config& processor) {
  ParsedMediaOptions parsed;
  read_sampling(processor, parsed.options);
  read_sampling(media_io.section("video"), parsed.options);
  parsed.options.split_images = processor.find<bool>("do_image_splitting");
  parsed.options.min_pixels = read_size(processor, "min_pixels");
  parsed.options.max_pixels = read_size(processor, "max_pixels");
  parsed.options.shortest_edge = read_size(processor.section("size"), "shortest_edge");
  parsed.options.longest_edge = read_size(processor.section("size"), "longest_edge");
  read_pruner(processor, parsed.options);

  const auto warn_of_others = [&](const Config& settings, std::string_view path,
                                  std::initializer_list<std::string_view> known) {
    for (const std::string& key : settings.keys()) {
      if (std::ranges::find(known, key) != known.end()) continue;
      parsed.warnings.push_back(fmt::format("{}.{} is not known, and was ignored", path, key));
    }
  };
  warn_of_others(media_io, "media_io_kwargs", {"image", "video"});
  warn_of_others(media_io.section("image"), "media_io_kwargs.image", {});
  warn_of_others(media_io.section("video"), "media_io_kwargs.video", {"fps", "num_frames"});
  warn_of_others(processor, "mm_processor_kwargs",
                 {"do_image_splitting", "fps", "max_pixels", "min_pixels", "num_frames",
                  "pruner_strategy", "size"});
  warn_of_others(processor.section("size"), "mm_processor_kwargs.size",
                 {"longest_edge", "shortest_edge"});
  return parsed;
}

}  // namespace stillframe::openai
