#include "openai/messages.h"

#include <fmt/format.h>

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
void check_part_count(const Config& body, std::string_view key) {
  constexpr std::size_t kMostParts = 8192;
  const json* messages = body.raw(key);
  if (!messages || !messages->is_array()) return;
  std::size_t parts = 0;
  for (const json& message : *messages) {
    std::size_t own = 0;
    for (const char* list : {"content", "output", "tool_calls"}) {
      if (message.contains(list)) own += message[list].size();
    }
    parts += std::max<std::size_t>(own, 1);
  }
  if (parts > kMostParts) body.reject(key, fmt::format("may hold {} parts in all", kMostParts));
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

/// Reads a text, a list of texts or a list of parts.
std::vector<MessagePart> read_content(const Config& fields, std::string_view key) {
  const json* content = fields.raw(key);
  if (!content || !content->is_array()) return {fields.get<std::string>(key, "")};
  if (content->empty()) return {""};
  std::vector<MessagePart> parts;
  if (std::ranges::all_of(*content, &json::is_string)) {
    for (const json& text : *content) parts.emplace_back(text.get<std::string>());
  } else {
    for (const Config& part : fields.sections(key)) parts.push_back(read_part(part));
  }
  return parts;
}

ToolCall read_tool_call(std::string id, const Config& function) {
  // OpenAI's arguments are a text, and transformers' are an object.
  return {std::move(id), function.get<std::string>("name"),
          function.has_section("arguments") ? function.raw("arguments")->dump()
                                            : function.get<std::string>("arguments", "")};
}

/// /v1/responses lists an assistant's reasoning, its text and each of its calls as separate items,
/// which are one message to a chat template.
void add_input_item(const Config& item, std::vector<Message>& messages) {
  const auto assistant = [&]() -> Message& {
    const bool is_open = !messages.empty() && messages.back().role == "assistant";
    return is_open ? messages.back() : messages.emplace_back(Message{"assistant", {""}});
  };
  const auto type = item.get<std::string>("type", "message");
  if (type == "message") {
    Message message = read_message(item);
    const bool follows_reasoning = !messages.empty() && !messages.back().reasoning.empty() &&
                                   messages.back().tool_calls.empty();
    if (message.role == "assistant" && follows_reasoning) {
      message.reasoning = std::move(messages.back().reasoning);
      messages.pop_back();
    }
    messages.push_back(std::move(message));
  } else if (type == "function_call") {
    assistant().tool_calls.push_back(read_tool_call(item.get<std::string>("call_id", ""), item));
  } else if (type == "function_call_output") {
    messages.push_back({.role = "tool",
                        .content = read_content(item, "output"),
                        .tool_call_id = item.get<std::string>("call_id", "")});
  } else if (type == "reasoning") {
    if (!item.contains("content")) return;
    for (const Config& part : item.sections("content")) {
      assistant().reasoning += part.get<std::string>("text");
    }
  } else {
    item.reject("type", fmt::format("is '{:.40}', which is not supported", type));
  }
}

}  // namespace

MessagePart read_part(const Config& part) {
  // vLLM lets a part with one obvious key leave its type out.
  const auto* const obvious = std::ranges::find_if(
      kMediaShapes, [&](const MediaShape& shape) { return part.contains(shape.key); });
  const auto type =
      part.get("type", std::string(obvious == kMediaShapes.end() ? "text" : obvious->type));
  if (type == "text" || type == "input_text" || type == "output_text") {
    refuse_other_keys(part, {"type", "text", "annotations", "cache_control", "id", "index",
                             "logprobs", "parsed"});
    return part.get<std::string>("text");
  }
  const auto* const shape = std::ranges::find(kMediaShapes, type, &MediaShape::type);
  if (shape == kMediaShapes.end()) {
    part.reject("type", fmt::format("is '{:.40}', and must be text, image_url or video_url", type));
  }
  return read_media(part, *shape);
}

Message read_message(const Config& fields) {
  // The keys that are not read are what clients copy back from a response or keep for themselves.
  refuse_other_keys(fields, {"role",
                             "content",
                             "annotations",
                             "cache_control",
                             "id",
                             "metadata",
                             "name",
                             "parsed",
                             "phase",
                             "provider_specific_fields",
                             "reasoning",
                             "reasoning_content",
                             "reasoning_details",
                             "thinking_blocks",
                             "created_at",
                             "createdAt",
                             "index",
                             "status",
                             "timestamp",
                             "tool_call_id",
                             "tool_calls",
                             "type"});
  Message message{fields.get<std::string>("role")};
  if (message.role == "developer") message.role = "system";  // Templates know only the older name.
  const bool is_assistant = message.role == "assistant";
  if (!fields.contains("content") && !is_assistant) fields.reject("content", "is missing");
  message.content = read_content(fields, "content");
  if (const json* id = fields.raw("tool_call_id"); id && message.role == "tool") {
    message.tool_call_id = id->is_string() ? id->get<std::string>() : id->dump();
  }
  for (const char* key : {"reasoning_content", "reasoning"}) {
    const json* text = fields.raw(key);
    if (is_assistant && text && text->is_string()) message.reasoning = *text;
  }
  if (const json* calls = fields.raw("tool_calls"); calls && !is_blank(*calls)) {
    if (!is_assistant) fields.reject("tool_calls", "belongs in an assistant's message");
    for (const Config& call : fields.sections("tool_calls")) {
      message.tool_calls.push_back(
          read_tool_call(call.get<std::string>("id", ""), call.section("function")));
    }
  }
  return message;
}

std::optional<std::string> read_part_fields(const Config& part, Media& media) {
  read_part_options(part, common_keys(), media);
  return part.find<std::string>("uuid");
}

std::vector<Message> read_messages(const Config& body) {
  check_part_count(body, "messages");
  std::vector<Message> messages;
  for (const Config& message : body.sections("messages")) messages.push_back(read_message(message));
  return messages;
}

std::vector<Message> read_input(const Config& body) {
  std::vector<Message> messages;
  if (const auto text = body.get<std::string>("instructions", ""); !text.empty()) {
    messages.push_back({"system", {text}});
  }
  if (const json* input = body.raw("input"); input && input->is_string()) {
    messages.push_back({"user", {input->get<std::string>()}});
    return messages;
  }
  check_part_count(body, "input");
  for (const Config& item : body.sections("input")) add_input_item(item, messages);
  return messages;
}

std::vector<std::string> uuids_sent(const Config& body) {
  std::vector<std::string> uuids;
  const json* messages = body.raw(body.contains("messages") ? "messages" : "input");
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
