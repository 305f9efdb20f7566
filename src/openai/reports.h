#pragma once

// What Stillframe adds to OpenAI's responses.

#include "openai/json.h"
#include "stillframe/completion.h"
#include "stillframe/processor.h"

namespace stillframe::openai {

/// One entry of "media", without the counts that are known only after a run.
Json media_json(const MediaReport& media);

/// The "stillframe" field: timings, media and warnings, and the overlay if that is wanted.
Json extension_json(const Completion& completion, bool with_overlay = false);

/// The output of `inspect --json`: a `media_json` entry, with the prompt's length and the warnings.
std::string inspection_json(const Inspection& inspection);

}  // namespace stillframe::openai
