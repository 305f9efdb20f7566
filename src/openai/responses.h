#pragma once

#include <string>
#include <string_view>

#include "stillframe/completion.h"
#include "stillframe/processor.h"

namespace stillframe::openai {

/// A `chat.completion` object, with timings, media and warnings under "stillframe".
std::string chat_completion_json(const Completion& completion, std::string_view model,
                                 bool with_logprobs);

/// One entry of "stillframe"."media", less the counts that need a run, and with its warnings.
std::string inspection_json(const Inspection& inspection);

}  // namespace stillframe::openai
