#pragma once

// The bodies of requests, read and checked as far as that needs no model.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/prompt/conversation.h"
#include "openai/media_kwargs.h"
#include "openai/messages.h"
#include "stillframe/completion.h"

namespace stillframe::openai {

enum class Endpoint { kChat, kCompletions, kTokenize, kDetokenize };

/// Nothing if no endpoint has this path.
std::optional<Endpoint> endpoint_at(std::string_view path);

struct Chat {
  std::vector<ChatMessage> messages;
  Conversation::Ending ending;
  ChatTemplate::Arguments template_arguments;
};

/// Given to the model as it is: special tokens count in its text.
using RawPrompt = std::variant<std::string, std::vector<int>>;

/// What a response is to hold.
struct Format {
  bool is_chat = true;
  bool logprobs = false;
  bool token_ids = false;
  bool tokens_as_ids = false;
  bool cached_tokens = false;
  bool overlay = false;
  bool stream = false;
  bool usage_at_end = false;
  bool usage_throughout = false;
};

/// What a request's fields override.
struct Defaults {
  SamplingOptions sampling;
  MediaOptions media;
  int max_logprobs = 20;
  bool trusts_media_kwargs = true;
  bool caps_answers = true;  ///< Whether `sampling.max_tokens` is a cap as well as a default.
};

struct Request {
  std::optional<std::string> model;
  std::optional<std::string> id;
  std::variant<Chat, std::vector<RawPrompt>> prompt;
  ParsedMediaOptions media;  ///< With warnings about all of the fields.
  SamplingOptions sampling;
  int choices = 1;
  int priority = 0;
  std::string cache_salt;
  Format format;
  bool adds_special_tokens = true;  ///< Whether a raw prompt's text gets the tokenizer's opening.
  bool echo = false;
  bool token_strings = false;  ///< For /tokenize.
};

/// Refuses a field that would change the answer and is not supported, and warns of unknown ones.
Request parse_request(Endpoint endpoint, const Config& body, const Defaults& defaults);

}  // namespace stillframe::openai
