#pragma once

// Forwards to options/request_fields.h, until the callers include that.
// `options::read_media_fields` reads and checks all of a body's media fields in one call.

#include "options/request_fields.h"
#include "options/spelling.h"

namespace stillframe::openai {

using options::FrameListTiming;
using options::ParsedMediaOptions;

inline constexpr auto& parse_media_kwargs = options::read_media_kwargs;
inline constexpr auto& parse_part_options = options::read_part_options;
inline const auto& kPartOptionKeys = options::part_keys();

inline void warn_of_idle_pruning(ParsedMediaOptions& parsed) {
  options::warn_of_idle_pruning(parsed, options::spell_as_field);
}

}  // namespace stillframe::openai
