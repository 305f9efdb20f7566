#pragma once

// The older form of a request's messages. New code builds a `Request`.

#include "engine/prompt/media_input.h"

namespace stillframe {

struct Turn {
  std::vector<std::variant<std::string, MediaInput>> content{};
};

struct Conversation {
  std::vector<Turn> turns;

  Request request(const MediaOptions& options) const {
    Request request{.media = options};
    for (const Turn& turn : turns) {
      std::vector<MessagePart>& parts = request.messages.emplace_back().content;
      for (const auto& part : turn.content) {
        const auto* input = std::get_if<MediaInput>(&part);
        parts.push_back(input ? MessagePart(media_of(input->media)) : std::get<std::string>(part));
      }
    }
    return request;
  }
};

}  // namespace stillframe
