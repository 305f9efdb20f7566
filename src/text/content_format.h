#pragma once

#include <functional>
#include <span>
#include <vector>

#include "text/chat_template.h"

// A chat template expects a message's content either as a string or as a list of parts (vLLM's
// `--chat-template-content-format`). Given the wrong one, it prints a Python list, or nothing. Some
// templates want a different format for each role, and some skip messages. So we probe: we render
// the conversation with a unique marker in place of each text, and see which markers come out.
namespace stillframe {

enum class ContentFormat {
  kParts,
  kString,
  kUnknown,  ///< The template prints a single user message in neither format.
};

/// Renders the messages as they are, with no conversion.
using RenderMessages = std::function<MarkedText(std::span<const ChatTemplate::Message>)>;

ContentFormat detect_content_format(const RenderMessages& render);

/// Converts the messages to a format in which the template prints all of their text. Fails if there
/// is no such format.
std::vector<ChatTemplate::Message> fit_to_template(std::span<const ChatTemplate::Message> messages,
                                                   ContentFormat format,
                                                   const RenderMessages& render);

}  // namespace stillframe
