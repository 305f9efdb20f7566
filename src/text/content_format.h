#pragma once

#include <functional>
#include <span>
#include <vector>

#include "text/chat_template.h"

// A template expects a message's content as a string or as a list of parts, and given the other it
// prints a Python list, or nothing. Some expect a string from one role and parts from another, and
// some pass over messages. So a template is probed: it renders the conversation with a marker in
// place of each text, and the markers that come out show what it took.
namespace stillframe {

enum class ContentFormat {
  kParts,
  kString,
  kUnknown,  ///< The template does not print a user's lone message in either form.
};

/// Runs the template on exactly these messages.
using RenderMessages = std::function<MarkedText(std::span<const ChatTemplate::Message>)>;

ContentFormat detect_content_format(const RenderMessages& render);

/// The messages in a form in which the template prints all of their text. Refuses them if there is
/// none.
std::vector<ChatTemplate::Message> fit_to_template(std::span<const ChatTemplate::Message> messages,
                                                   ContentFormat format,
                                                   const RenderMessages& render);

}  // namespace stillframe
