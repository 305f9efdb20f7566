#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/config.h"
#include "engine/prompt/part_options.h"
#include "stillframe/media.h"

namespace stillframe::openai {

/// Of unknown settings in one place.
inline constexpr std::size_t kMostWarnings = 16;

/// Where the frames of a `video/jpeg` list stood in their video, whose rate is then `fps`.
struct FrameListTiming {
  std::optional<std::vector<int>> frames_indices{};
  std::optional<int> total_num_frames{};
  std::optional<double> duration{};
};

struct ParsedMediaOptions {
  MediaOptions options;
  FrameListTiming timing{};
  std::vector<double> fps_of_each_video{};  ///< If `fps` is a list of several.
  std::vector<std::string> warnings{};      ///< One for each setting that has no effect.
};

/// Reads vLLM's `media_io_kwargs` and `mm_processor_kwargs` over `base`, key by key, except that
/// either of `fps` and `num_frames` replaces both. Where the two name one setting, the first holds.
ParsedMediaOptions parse_media_kwargs(const Config& media_io, const Config& processor,
                                      const MediaOptions& base = {});

inline constexpr auto kPartOptionKeys = std::to_array<std::string_view>(
    {"detail", "end", "fps", "max_pixels", "min_pixels", "start", "track"});

/// Reads those keys over `base`.
PartOptions parse_part_options(const Config& settings, PartOptions base);

/// Warns of a pruning method or rate that will have no effect. The options have been checked.
void warn_of_idle_pruning(ParsedMediaOptions& parsed);

}  // namespace stillframe::openai
