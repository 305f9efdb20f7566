#include "openai/messages.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "engine/prompt/media_input.h"
#include "openai/field_support.h"
#include "options/request_fields.h"

namespace stillframe::openai {
namespace {

using nlohmann::json;

/// A type of part, and the key that holds its media.
struct MediaShape {
  std::string_view type;
  std::string_view key;
  MediaKind kind;
};

constexpr auto kMediaShapes = std::to_array<MediaShape>({
    {"image_url", "image_url", MediaKind::kImage},
    {"video_url", "video_url", MediaKind::kVideo},
    {"input_image", "image_url", MediaKind::kImage},    // OpenAI's Responses API.
    {"input_video", "input_video", MediaKind::kVideo},  // llama.cpp.
    {"image", "image", MediaKind::kImage},              // Qwen's examples.
    {"video", "video", MediaKind::kVideo},
});

using Keys = std::vector<std::string_view>;

void refuse_other_keys(const Config& fields, const Keys& known) {
  for (const std::string& key : fields.keys()) {
    if (std::ranges::count(known, key) > 0 || is_blank(*fields.raw(key))) continue;
    fields.reject(key, "is not supported");
  }
}

/// A part's options may stand in the part itself, or in the object that holds its URL.
void read_part_options(const Config& fields, Keys other_keys, Media& media) {
  media.options = options::read_part_options(fields, media.options);
  std::ranges::copy(options::part_keys(), std::back_inserter(other_keys));
  // The content says what a file is, so its stated type and name change nothing.
  other_keys.insert(other_keys.end(), {"format", "mime_type", "filename"});
  refuse_other_keys(fields, other_keys);

  const PartOptions& options = media.options;
  if (media.kind == MediaKind::kVideo && (options.min_pixels || options.max_pixels)) {
    fields.reject(options.max_pixels ? "max_pixels" : "min_pixels",
                  "is for an image; set the size of a video in mm_processor_kwargs");
  }
}

/// What any media part may have beside its media and its options.
Keys common_keys() { return {"type", "uuid", "cache_control", "id", "index"}; }

Media read_media(const Config& part, const MediaShape& shape) {
  const auto link = std::make_shared<MediaLink>(MediaLink{.uuid = part.find<std::string>("uuid")});
  Media media{.data = link, .kind = shape.kind, .name = part.path()};
  Keys keys = common_keys();
  keys.push_back(shape.key);
  read_part_options(part, std::move(keys), media);

  std::vector<std::string>& urls = link->urls;
  if (part.has_section(shape.key)) {
    const Config source = part.section(shape.key);
    const bool has_data = !source.contains("url") && source.contains("data");
    read_part_options(source, {has_data ? "data" : "url"}, media);
    if (auto url = source.find<std::string>(has_data ? "data" : "url")) {
      // Base64 has no colon, and every URL has one.
      if (has_data && !url->empty() && url->find(':') == url->npos) url->insert(0, "data:;base64,");
      urls.push_back(*std::move(url));
    }
  } else if (const json* value = part.raw(shape.key)) {
    link->is_frame_list = value->is_array() && shape.kind == MediaKind::kVideo;
    if (link->is_frame_list) {
      urls = part.get<std::vector<std::string>>(shape.key);
    } else {
      urls.push_back(part.get<std::string>(shape.key));
    }
  }
  if (urls.size() == 1 && urls.front().empty()) urls.clear();
  if (urls.empty() && !link->uuid) part.reject(shape.key, "has no url");
  return media;
}

/// Parts are limited because each takes far more memory in the chat template than in the body.
void check_part_count(const Config& body) {
  constexpr std::size_t kMostParts = 8192;
  const json* messages = body.raw("messages");
  if (!messages || !messages->is_array()) return;
  std::size_t parts = 0;
  for (const json& message : *messages) {
    parts += message.contains("content") ? std::max<std::size_t>(message["content"].size(), 1) : 1;
  }
  if (parts > kMostParts)
    body.reject("messages", fmt::format("may hold {} parts in all", kMostParts));
}

bool brings_media(const json& part) {
  const auto holds = [](const json& object, std::string_view key) {
    return object.contains(key) && !is_blank(object.at(key));
  };
  return std::ranges::any_of(kMediaShapes, [&](const MediaShape& shape) {
    if (!holds(part, shape.key)) return false;
    const json& source = part.at(shape.key);
    return !source.is_object() || holds(source, "url") || holds(source, "data");
  });
}

}  // namespace

MessagePart read_part(const Config& part) {
  // vLLM lets a part with one obvious key leave its type out.
  const auto* const obvious = std::ranges::find_if(
      kMediaShapes, [&](const MediaShape& shape) { return part.contains(shape.key); });
  const auto type =
      part.get("type", std::string(obvious == kMediaShapes.end() ? "text" : obvious->type));
  if (type == "text" || type == "input_text" || type == "output_text") {
    refuse_other_keys(part,
                      {"type", "text", "annotations", "cache_control", "id", "index", "logprobs"});
    return part.get<std::string>("text");
  }
  const auto* const shape = std::ranges::find(kMediaShapes, type, &MediaShape::type);
  if (shape == kMediaShapes.end()) {
    part.reject("type", fmt::format("is '{:.40}', and must be text, image_url or video_url", type));
  }
  return read_media(part, *shape);
}

Message read_message(const Config& fields) {
  // Only the role and the content are read. The other keys are what clients copy back from a
  // response or keep for themselves, and no answer depends on them.
  refuse_other_keys(fields, {"role", "content", "annotations", "cache_control", "id", "metadata",
                             "name", "provider_specific_fields", "reasoning", "reasoning_content",
                             "reasoning_details", "thinking_blocks", "created_at", "createdAt",
                             "index", "status", "timestamp", "tool_call_id", "type"});
  Message message{fields.get<std::string>("role")};
  if (message.role == "developer") message.role = "system";  // Templates know only the older name.
  const json* content = fields.raw("content");
  if (!content && message.role != "assistant") fields.reject("content", "is missing");
  if (content && content->is_array() && !content->empty()) {
    if (std::ranges::all_of(*content, &json::is_string)) {
      for (const json& text : *content) message.content.emplace_back(text.get<std::string>());
    } else {
      for (const Config& part : fields.sections("content")) {
        message.content.push_back(read_part(part));
      }
    }
  } else {
    message.content.emplace_back(
        content && content->is_array() ? "" : fields.get<std::string>("content", ""));
  }
  return message;
}

std::optional<std::string> read_part_fields(const Config& part, Media& media) {
  read_part_options(part, common_keys(), media);
  return part.find<std::string>("uuid");
}

std::vector<Message> read_messages(const Config& body) {
  check_part_count(body);
  std::vector<Message> messages;
  for (const Config& message : body.sections("messages")) messages.push_back(read_message(message));
  return messages;
}

std::vector<std::string> uuids_sent(const Config& body) {
  std::vector<std::string> uuids;
  const json* messages = body.raw("messages");
  if (messages == nullptr) return uuids;
  for (const json& message : *messages) {
    if (!message.contains("content")) continue;
    for (const json& part : message["content"]) {
      if (part.contains("uuid") && part["uuid"].is_string() && brings_media(part)) {
        uuids.push_back(part["uuid"]);
      }
    }
  }
  return uuids;
}

}  // namespace stillframe::openai
