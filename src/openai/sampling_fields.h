#pragma once

#include "checkpoint/config.h"
#include "stillframe/completion.h"

namespace stillframe::openai {

/// What a request that names no option gets: OpenAI's defaults, under those of a checkpoint's
/// generation_config.json, under those of `overrides`.
SamplingOptions default_sampling(const Config& generation_config, const Config& overrides);
/// Whether that reads this key.
bool is_sampling_default(std::string_view key);

/// The fields of a request, over `options`. Log-probabilities are not among them.
SamplingOptions read_sampling_fields(const Config& fields, SamplingOptions options);

}  // namespace stillframe::openai
