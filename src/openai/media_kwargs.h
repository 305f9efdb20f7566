#pragma once

#include <string>
#include <vector>

#include "checkpoint/config.h"
#include "stillframe/media.h"

namespace stillframe::openai {

struct ParsedMediaOptions {
  MediaOptions options;
  std::vector<std::string> warnings;  ///< One for each key that has no meaning here.
};

/// Reads vLLM's `media_io_kwargs` and `mm_processor_kwargs`. Where both name a setting, the first
/// holds.
ParsedMediaOptions parse_media_kwargs(const Config& media_io, const Config& processor);

}  // namespace stillframe::openai
