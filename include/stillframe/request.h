#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "stillframe/completion.h"
#include "stillframe/message.h"
#include "stillframe/processor.h"

namespace stillframe {

/// How the chat template ends the prompt.
enum class ChatEnding {
  kGenerationPrompt,      ///< It opens a new turn for the assistant.
  kClosed,                ///< It closes the last message, and adds nothing.
  kContinueFinalMessage,  ///< It leaves the last message open, and the answer continues its text.
};

/// Extra variables for the chat template, as in vLLM's `chat_template_kwargs`.
using TemplateArguments = std::map<std::string, std::variant<bool, std::int64_t, std::string>>;

/// A prompt that is given no chat template. Special tokens count in its text, so put what strangers
/// typed in a `Message` instead.
struct RawPrompt {
  /// A text, which gets the model's BOS token if it lacks it, or token ids, which are used as they
  /// are. With media, token ids must be split as the tokenizer would split their text.
  std::variant<std::string, std::vector<int>> content{};
  /// One item for each placeholder in `content`. The images fill the image placeholders in order,
  /// and the videos fill those for video.
  std::vector<Media> media{};
};

/// Everything that decides the answers to one prompt. Give either `messages` or `prompt`.
struct Request {
  std::vector<Message> messages{};
  ChatEnding ending = ChatEnding::kGenerationPrompt;
  TemplateArguments template_arguments{};

  /// A `Prompt` must come from the engine's own processor, and brings its own media options.
  std::variant<std::monostate, RawPrompt, Prompt> prompt{};

  MediaOptions media{};
  SamplingOptions sampling{};
  /// How many answers to sample. They share the prompt's work. With a seed, answer i uses seed + i.
  int n = 1;
  int priority = 0;          ///< The lowest goes first.
  std::string cache_salt{};  ///< Only requests with equal salts share cached work.

  std::vector<Tool> tools{};  ///< These need `messages`.
  ToolChoice tool_choice{};
};

}  // namespace stillframe
