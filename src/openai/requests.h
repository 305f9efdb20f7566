#pragma once

// Translates the body of an API request into a `Request`, with every check that needs no model.

#include <optional>
#include <string>
#include <vector>

#include "options/request_fields.h"
#include "stillframe/request.h"

namespace stillframe::openai {

enum class Endpoint { kChat, kResponses, kCompletions, kTokenize, kDetokenize, kWatch };

/// Nothing if no endpoint has this path.
std::optional<Endpoint> endpoint_at(std::string_view path);

/// What the response is to hold.
struct Format {
  bool is_chat = true;
  bool logprobs = false;
  bool token_ids = false;
  bool tokens_as_ids = false;
  bool token_strings = false;  ///< Only /tokenize reads this.
  bool cached_tokens = false;
  bool echo = false;
  bool overlay = false;
  bool reasoning = true;
  bool stream = false;
  bool usage_at_end = false;
  bool usage_throughout = false;
};

/// The server's defaults and limits for a request's fields.
struct Defaults {
  SamplingOptions sampling;
  MediaOptions media;
  int max_logprobs = 20;
  bool trusts_media_kwargs = true;
};

/// The engine's request, and the fields of the API that the engine has no use for.
struct ApiRequest {
  Request request{};
  Endpoint endpoint = Endpoint::kChat;
  /// The prompts of a body that has no messages. Each is run with the options of `request`.
  std::vector<RawPrompt> prompts{};
  bool adds_special_tokens = true;  ///< Whether the text of those prompts gets a BOS token.
  options::FrameListTiming frame_timing{};
  std::vector<double> fps_of_each_video{};
  std::optional<std::string> model{};
  std::optional<std::string> id{};
  std::optional<std::string> instructions{};  ///< /v1/responses repeats them.
  Format format{};
  std::string form_field{};             ///< The field that gave `structured_outputs`, for errors.
  std::vector<std::string> warnings{};  ///< One for each field that was ignored.
};

/// Says that this server does not let a request set this media option.
[[noreturn]] void refuse_untrusted(const std::string& field);

/// Refuses a field that would change the answer and is not supported, and warns of unknown ones.
/// `body` comes from `parse_body`.
ApiRequest parse_request(Endpoint endpoint, const Config& body, const Defaults& defaults);

/// For a caller that has typed messages or a typed prompt already: reads the other fields of a
/// request into `api`. `logprobs` is a count, as in /v1/completions, and the default of
/// `max_tokens` is no cap.
void read_options(const Config& fields, const Defaults& defaults, ApiRequest& api);

}  // namespace stillframe::openai
