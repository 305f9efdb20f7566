#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stillframe/media.h"

namespace stillframe {

struct SamplingOptions {
  std::optional<int> max_tokens{};  ///< The end of the context always stops an answer too.
  double temperature = 0;           ///< 0 takes the likeliest token.
  std::optional<std::uint64_t> seed{};
  int top_logprobs = 0;  ///< How many of the likeliest tokens to report at each step.
};

struct TokenLogprob {
  int id;
  std::string bytes;  ///< May be part of a character.
  float logprob;      ///< Before temperature.
};

struct GeneratedToken {
  TokenLogprob chosen;
  std::vector<TokenLogprob> top;  ///< The likeliest first.
};

enum class FinishReason { kStop, kLength };

struct Timings {
  using Duration = std::chrono::duration<double, std::milli>;

  Duration queue{};
  Duration media{};  ///< Probing, layout, decoding and resizing.
  Duration encoder{};
  Duration prune{};
  Duration prefill{};
  Duration first_token{};  ///< From the files' bytes, with the model loaded: all of the above.
  Duration generation{};   ///< From the first token to the last.
};

struct Completion {
  std::string text;
  std::vector<GeneratedToken> tokens;  ///< With the one that stopped the answer.
  FinishReason finish_reason = FinishReason::kLength;
  int prompt_tokens = 0;      ///< After pruning.
  std::int64_t kv_bytes = 0;  ///< Of the pages that the prompt and the answer filled.
  Timings timings;
  std::vector<MediaReport> media;
  std::vector<std::string> warnings;  ///< The prompt's, and those that decoding added.
};

}  // namespace stillframe
