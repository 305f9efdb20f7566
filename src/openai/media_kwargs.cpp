#include "openai/media_kwargs.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace stillframe::openai {
namespace {

/// In vLLM, -1 lifts the limit.
constexpr int kUnlimited = -1;

void read_sampling(const Config& settings, MediaOptions& options) {
  if (const auto fps = settings.find<double>("fps"); fps && *fps != kUnlimited) options.fps = fps;
  if (const auto frames = settings.find<int>("num_frames")) {
    options.num_frames = *frames == kUnlimited ? std::numeric_limits<int>::max() : *frames;
  }
}

}  // namespace

ParsedMediaOptions parse_media_kwargs(const Config& media_io, const Config& processor) {
  ParsedMediaOptions parsed;
  read_sampling(processor, parsed.options);
  read_sampling(media_io.section("video"), parsed.options);
  parsed.options.split_images = processor.find<bool>("do_image_splitting");
  parsed.options.longest_edge = processor.section("size").find<int>("longest_edge");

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
                 {"do_image_splitting", "fps", "num_frames", "size"});
  warn_of_others(processor.section("size"), "mm_processor_kwargs.size", {"longest_edge"});
  return parsed;
}

}  // namespace stillframe::openai
