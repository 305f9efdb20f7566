#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/prompt/part_options.h"
#include "media/media_source.h"
#include "text/chat_template.h"

namespace stillframe {

struct MediaInput {
  std::shared_ptr<const MediaSource> media;
  std::optional<std::string> uuid{};  ///< The name by which its sender may later leave it out.
  PartOptions options{};
  std::optional<Digest> digest{};  ///< The footage's, if it has been read through already.
};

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

}  // namespace stillframe
