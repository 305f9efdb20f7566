#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/prompt/media_input.h"
#include "text/chat_template.h"

namespace stillframe {

/// A `Message` whose media may come in any form.
struct Turn {
  std::string role = "user";
  std::vector<std::variant<std::string, MediaInput>> content{};
};

struct Conversation {
  enum class Ending {
    kNewTurn,   ///< With the opening of the assistant's next turn.
    kClosed,    ///< With the last turn's own closing.
    kOpenTurn,  ///< Within the last turn, which the answer continues.
  };

  std::vector<Turn> turns;
  Ending ending = Ending::kNewTurn;
  ChatTemplate::Arguments template_arguments{};
  /// What a template made of it, if its sender has applied one. The turns then only give the media.
  std::optional<std::string> rendered{};
};

Conversation conversation_of(const Request& request, const Model& model,
                             const std::stop_token& stop = {});

}  // namespace stillframe
