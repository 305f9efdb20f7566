#pragma once

// The messages of a chat request, in the shapes that clients send.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "checkpoint/config.h"
#include "engine/prompt/part_options.h"

namespace stillframe::openai {

struct MediaPart {
  std::string name;  ///< Its place in the request: "messages[0].content[1]".
  MediaKind kind;    ///< As it was sent.
  /// Of its one file, or of each of its frames. None if the part has only a uuid.
  std::vector<std::string> urls{};
  bool is_frame_list = false;
  std::optional<std::string> uuid{};
  PartOptions options{};
};

struct ChatMessage {
  std::string role;
  std::vector<std::variant<std::string, MediaPart>> content{};
};

/// Refuses a key that it does not know, since that may hold the image or the question.
std::vector<ChatMessage> read_messages(const Config& body);

/// The uuid of each part that also brings media. It never throws, however faulty the body is.
std::vector<std::string> uuids_sent(const Config& body);

}  // namespace stillframe::openai
