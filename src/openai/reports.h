#pragma once

// What Stillframe adds to OpenAI's responses.

#include "openai/json.h"
#include "stillframe/completion.h"

namespace stillframe::openai {

/// One entry of "media", without the counts that are known only after a run.
Json media_json(const MediaReport& media);

/// The "stillframe" field: timings, media and warnings.
Json extension_json(const Completion& completion);

}  // namespace stillframe::openai
