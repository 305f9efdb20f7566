#include "text/chat_template.h"

#include <utility>

#include "base/error.h"
#include "text/content_format.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/from_json.h"
#include "text/jinja/parser.h"

namespace stillframe {
namespace {

jinja::Value to_value(const ChatTemplate::Part& part) {
  // Some templates test for the key "text" instead of the type, so a media part must not have it.
  jinja::Dict entries{{MarkedText::markup("type"), MarkedText::markup(part.type)}};
  if (part.type == "text") entries.emplace_back(MarkedText::markup("text"), part.text);
  return entries;
}

jinja::Value content_of(const ChatTemplate::Message& message) {
  if (const auto* text = std::get_if<MarkedText>(&message.content)) return *text;
  jinja::List parts;
  for (const auto& part : std::get<std::vector<ChatTemplate::Part>>(message.content)) {
    parts.push_back(to_value(part));
  }
  return parts;
}

jinja::Value to_value(std::span<const ChatTemplate::Message> messages) try {
  jinja::List list;
  for (const ChatTemplate::Message& message : messages) {
    jinja::Dict entries{{MarkedText::markup("role"), MarkedText::plain(message.role)},
                        {MarkedText::markup("content"), content_of(message)}};
    if (message.extras) {
      const jinja::Value extras = jinja::from_json(*message.extras);
      entries.insert(entries.end(), extras.dict().begin(), extras.dict().end());
    }
    list.emplace_back(std::move(entries));
  }
  return list;
} catch (const Error& error) {
  fail("the conversation is too long: {}", error.what());
}

}  // namespace

struct ChatTemplate::Parsed {
  std::string source;
  jinja::Block body;
  std::string origin;
  jinja::Scope variables;
  ContentFormat format = ContentFormat::kUnknown;

  MarkedText render(std::span<const Message> messages, jinja::Scope scope) const {
    scope["messages"] = to_value(messages);
    return jinja::render(body, std::move(scope), origin);
  }
};

ChatTemplate::ChatTemplate(std::string_view source, std::string origin,
                           const Variables& variables) {
  // transformers always passes these two, so a template sees them as none, not as undefined.
  jinja::Scope scope{{"tools", jinja::None{}}, {"documents", jinja::None{}}};
  for (const auto& [name, text] : variables) scope[name] = MarkedText::markup(text);
  jinja::Block body = jinja::parse(source, origin);
  Parsed parsed{std::string(source), std::move(body), std::move(origin), scope};
  scope["add_generation_prompt"] = true;
  parsed.format = detect_content_format([&](auto probe) { return parsed.render(probe, scope); });
  parsed_ = std::make_shared<Parsed>(std::move(parsed));
}

MarkedText ChatTemplate::render(std::span<const Message> messages, bool add_generation_prompt,
                                const Arguments& arguments,
                                const nlohmann::ordered_json* tools) const {
  jinja::Scope variables = parsed_->variables;
  for (const auto& [name, value] : arguments) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      variables[name] = MarkedText::plain(*text);
    } else if (const auto* number = std::get_if<std::int64_t>(&value)) {
      variables[name] = *number;
    } else {
      variables[name] = std::get<bool>(value);
    }
  }
  variables["add_generation_prompt"] = add_generation_prompt;
  if (tools) variables["tools"] = jinja::from_json(*tools);
  const RenderMessages run = [&](auto turns) { return parsed_->render(turns, variables); };
  return run(fit_to_template(messages, parsed_->format, run));
}

bool ChatTemplate::mentions(std::string_view text) const {
  return parsed_->source.find(text) != std::string::npos;
}

}  // namespace stillframe
