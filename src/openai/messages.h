#pragma once

// Reads the messages of a chat request, in the shapes that clients send. Each media part becomes a
// `Media` that holds a `MediaLink`, and is named after its place in the request.

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/config.h"
#include "stillframe/message.h"

namespace stillframe::openai {

// These refuse a key that they do not know, since it may hold the image or the question.

std::vector<Message> read_messages(const Config& body);
/// The `instructions` and the `input` of /v1/responses.
std::vector<Message> read_input(const Config& body);
Message read_message(const Config& fields);
MessagePart read_part(const Config& part);

/// For a part whose media has come by other means: reads its remaining keys into `media.options`,
/// and returns its uuid.
std::optional<std::string> read_part_fields(const Config& part, Media& media);

/// The uuid of each part that also brings media. It never throws, however faulty the body is.
std::vector<std::string> uuids_sent(const Config& body);

}  // namespace stillframe::openai
