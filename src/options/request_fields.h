#pragma once

// Reads the options that a request's body can set. Each error names the field as it was written.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/config.h"
#include "stillframe/completion.h"
#include "stillframe/error.h"
#include "stillframe/media.h"
#include "stillframe/watch.h"

namespace stillframe::options {

/// A body can hold any number of unknown keys, so only this many get a warning.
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
  std::vector<double> fps_of_each_video{};  ///< Set if `fps` is a list of several rates.
  std::vector<std::string> warnings{};      ///< One for each setting that has no effect.
};

/// Reads vLLM's `media_io_kwargs` and `mm_processor_kwargs` over `base`, key by key, except that
/// either of `fps` and `num_frames` replaces both. If both objects set an option, the first holds.
ParsedMediaOptions read_media_kwargs(const Config& media_io, const Config& processor,
                                     const MediaOptions& base = {});

/// Reads those two objects and the other media fields of a body over `base`, and checks the result.
ParsedMediaOptions read_media_fields(const Config& body, const MediaOptions& base,
                                     Spelling spelling);

/// Warns of a pruning or reuse setting that will have no effect. The options must be valid.
void warn_of_idle_pruning(ParsedMediaOptions& parsed, Spelling spelling);

/// The keys with which a message's part sets options for its own image or video.
const std::vector<std::string_view>& part_keys();
/// Reads those keys over `base`.
PartOptions read_part_options(const Config& part, const PartOptions& base);

/// Copies the few media options that a watch has too.
void take_media_options(const MediaOptions& media, WatchOptions& watch);
/// Reads a watch's options, which all stand at the top level of its body, but for the form of its
/// descriptions. Adds the name of each field that it knows to `known`.
WatchOptions read_watch_fields(const Config& body, std::vector<std::string_view>& known);

SamplingOptions read_sampling_fields(const Config& body, SamplingOptions base);

/// The sampling of a request that sets none: OpenAI's defaults, replaced by those in a checkpoint's
/// generation_config.json, and those in turn by `overrides`.
SamplingOptions default_sampling(const Config& generation_config, const Config& overrides);
/// Refuses a bad value among such overrides, and adds a warning for each key that is not read.
void check_generation_overrides(const Config& overrides, std::vector<std::string>& warnings);

}  // namespace stillframe::options
