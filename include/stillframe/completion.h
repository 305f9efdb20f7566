#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "stillframe/media.h"
#include "stillframe/tools.h"

namespace stillframe {

/// Constrains an answer's text. Set one field at most. An answer that ends with `kStop` has this
/// form exactly, and one that ends with `kLength` is the start of such a text.
struct StructuredOutputs {
  std::optional<std::string> json{};   ///< A JSON schema. `kAnyJsonObject` takes any object.
  std::vector<std::string> choice{};   ///< The answer is one of these.
  std::optional<std::string> regex{};  ///< It matches the whole answer.
  /// In llama.cpp's GBNF with a rule named `root`, or in Lark with one named `start`.
  std::optional<std::string> grammar{};

  static constexpr const char* kAnyJsonObject = R"({"type": "object"})";

  bool empty() const { return !json && choice.empty() && !regex && !grammar; }
};

/// Each field means what it does in vLLM's `SamplingParams`.
struct SamplingOptions {
  std::optional<int> max_tokens{};  ///< The end of the context always stops an answer too.
  double temperature = 0;           ///< 0 is greedy: it takes the likeliest token.
  std::optional<std::uint64_t> seed{};
  int top_logprobs = 0;  ///< How many of the likeliest tokens to report at each step.

  double top_p = 1;
  int top_k = 0;  ///< 0 keeps all tokens.
  double min_p = 0;
  double presence_penalty = 0;  ///< This and the next look only at the answer's tokens.
  double frequency_penalty = 0;
  double repetition_penalty = 1;      ///< Looks at the prompt's tokens too.
  std::map<int, float> logit_bias{};  ///< Added to the logits, by token id.

  std::vector<std::string> stop{};
  std::vector<int> stop_token_ids{};
  bool ignore_eos = false;
  int min_tokens = 0;  ///< Until then, only a length limit can end the answer.
  bool include_stop_str_in_output = false;
  bool skip_special_tokens = true;

  /// Only the end of its form can stop such an answer, so `stop` then has no effect.
  StructuredOutputs structured_outputs{};
};

struct TokenLogprob {
  int id;
  std::string bytes;  ///< May be part of a character.
  float logprob;      ///< Before temperature, biases and penalties.
};

struct GeneratedToken {
  TokenLogprob chosen;
  std::vector<TokenLogprob> top;  ///< The likeliest first.
};

enum class FinishReason {
  kStop,
  kLength,
  kToolCalls,  ///< As in OpenAI's API, a call of a tool that was chosen by name ends with `kStop`.
};

constexpr const char* name_of(FinishReason reason) {
  if (reason == FinishReason::kToolCalls) return "tool_calls";
  return reason == FinishReason::kStop ? "stop" : "length";
}

/// Which of the `stop` strings or `stop_token_ids` ended an answer, if any did.
using StopReason = std::variant<std::monostate, std::string, int>;

struct Timings {
  using Duration = std::chrono::duration<double, std::milli>;

  Duration queue{};  ///< Waiting for memory, and for the work of other requests.
  Duration media{};  ///< Probing, layout, and decoding and resizing the pictures.
  Duration encoder{};
  Duration prune{};
  Duration prefill{};
  Duration first_token{};  ///< Time to the first token, from opening the media.
  Duration generation{};   ///< From the first token to the last.
};

struct Completion {
  std::string text{};
  std::vector<GeneratedToken> tokens{};  ///< Includes the token that stopped the answer.
  FinishReason finish_reason = FinishReason::kLength;
  StopReason stop_reason{};
  int prompt_tokens = 0;      ///< After pruning.
  int cached_tokens = 0;      ///< How many of the prompt's tokens were in the prefix cache.
  std::int64_t kv_bytes = 0;  ///< The KV cache that the prompt and the answer filled.
  Timings timings{};
  std::vector<MediaReport> media{};
  std::vector<std::string> warnings{};  ///< Anything that was dropped or guessed.
  /// If `draws_overlay` was set and there is media: a contact sheet of what the model was given,
  /// with reused patches tinted blue and pruned tokens darkened.
  std::string overlay_png{};
  std::string reasoning{};   ///< What a thinking model wrote before `text`, without its tags.
  int reasoning_tokens = 0;  ///< How many of `tokens` it took, up to its last word.
  std::vector<ToolCall> tool_calls{};
};

}  // namespace stillframe
