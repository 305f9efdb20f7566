#include "openai/answer_form.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "checkpoint/json.h"
#include "checkpoint/json_text.h"
#include "openai/field_support.h"

namespace stillframe::openai {
namespace {

using nlohmann::json;

/// Replaces the object at `path` with its source. In the path, "*" is each item of a list.
void keep_as_text(json& value, JsonText source, std::span<const std::string_view> path) {
  if (path.empty()) {
    if (value.is_object()) value = source.str();
  } else if (path.front() == "*") {
    const std::vector<JsonText> items = source.items();
    for (std::size_t i = 0; i < items.size(); ++i)
      keep_as_text(value[i], items[i], path.subspan(1));
  } else if (const auto inner = value.find(path.front()); inner != value.end()) {
    keep_as_text(*inner, source[path.front()], path.subspan(1));
  }
}

/// Clients send a field that they do not use as false, or as an empty text or list.
bool is_given(const Config& fields, std::string_view key) {
  return fields.contains(key) && !is_blank(*fields.raw(key));
}

/// `parse_body` has left each schema as a text.
std::optional<std::string> find_schema(const Config& fields, std::string_view key) {
  const json* value = fields.raw(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) fields.reject(key, "must be a JSON schema");
  return value->get<std::string>();
}

/// Reads `response_format`, or `text.format`, which has the schema one level higher.
StructuredOutputs read_response_format(const Config& format) {
  const auto type = format.get<std::string>("type", format.keys().empty() ? "text" : "");
  if (type == "text") return {};
  if (type != "json_object" && type != "json_schema") {
    format.reject("type", "must be text, json_object or json_schema");
  }
  const Config holder = format.contains("json_schema") ? format.section("json_schema") : format;
  // llama.cpp's clients send a schema with the type json_object.
  std::optional<std::string> schema = find_schema(holder, "schema");
  if (!schema && type == "json_schema") holder.reject("schema", "is missing");
  if (!schema) return {.json = StructuredOutputs::kAnyJsonObject};
  // The model is shown the schema, so what is said about that goes inside it.
  if (is_given(holder, "description") && std::ssize(*schema) <= kMaxOrderedJsonBytes) {
    auto described = parse_ordered_json(*schema, holder.path() + ".schema");
    if (described.is_object())
      described.emplace("description", holder.get<std::string>("description"));
    schema = described.dump();
  }
  return {.json = std::move(schema)};
}

StructuredOutputs read_form(const Config& fields, std::string_view schema_key) {
  StructuredOutputs form{.json = find_schema(fields, schema_key),
                         .choice = fields.get<std::vector<std::string>>("choice", {}),
                         .regex = fields.find<std::string>("regex"),
                         .grammar = fields.find<std::string>("grammar")};
  if (fields.contains("choice") && form.choice.empty()) fields.reject("choice", "is empty");
  return form;
}

StructuredOutputs read_constraints(const Config& fields) {
  refuse_other_keys(fields, {"json", "json_object", "choice", "regex", "grammar",
                             "disable_any_whitespace", "disable_fallback"});
  StructuredOutputs form = read_form(fields, "json");
  if (!form.json && fields.get("json_object", false)) form.json = StructuredOutputs::kAnyJsonObject;
  return form;
}

Config function_of(const Config& holder) {
  if (const auto type = holder.get<std::string>("type", "function"); type != "function") {
    holder.reject("type", fmt::format("is '{:.40}', and only function is supported", type));
  }
  return holder.contains("function") ? holder.section("function") : holder;
}

ToolChoice read_tool_choice(const Config& body) {
  ToolChoice choice{.allows_parallel_calls = body.get("parallel_tool_calls", true)};
  if (body.has_section("tool_choice")) {
    const Config function = function_of(body.section("tool_choice"));
    choice.name = function.get<std::string>("name");
    if (choice.name.empty()) function.reject("name", "is empty");
    return choice;
  }
  const auto mode = body.get<std::string>("tool_choice", "auto");
  if (mode == "none") {
    choice.mode = ToolChoice::Mode::kNone;
  } else if (mode == "required") {
    choice.mode = ToolChoice::Mode::kRequired;
  } else if (mode != "auto") {
    body.reject("tool_choice", "must be auto, none, required or a function");
  }
  return choice;
}

}  // namespace

Config parse_body(std::string_view text) {
  json body = parse_json_object(text, "the request");
  for (const Keys& path : std::initializer_list<Keys>{{"response_format", "json_schema", "schema"},
                                                      {"response_format", "schema"},
                                                      {"text", "format", "schema"},
                                                      {"structured_outputs", "json"},
                                                      {"guided_json"},
                                                      {"schema"},
                                                      {"tools", "*", "function", "parameters"},
                                                      {"tools", "*", "parameters"}}) {
    keep_as_text(body, JsonText(text), path);
  }
  return {std::move(body), ""};
}

std::string read_structured_outputs(const Config& body, bool is_for_responses,
                                    StructuredOutputs& form) {
  std::string chosen;
  const auto offer = [&](const std::string& field, StructuredOutputs offered) {
    if (offered.empty()) return;
    if (!chosen.empty()) body.reject(field, fmt::format("cannot be given with {}", chosen));
    chosen = field;
    form = std::move(offered);
  };
  offer("response_format", read_response_format(body.section("response_format")));
  if (is_for_responses) {
    offer("text.format", read_response_format(body.section("text").section("format")));
  }
  if (const char* key = "structured_outputs"; is_given(body, key)) {
    offer(key, read_constraints(body.section(key)));
  }
  if (const char* key = "guided_json"; is_given(body, key))
    offer(key, {.json = find_schema(body, key)});
  if (const char* key = "guided_choice"; is_given(body, key)) {
    offer(key, {.choice = body.get<std::vector<std::string>>(key)});
  }
  if (const char* key = "guided_regex"; is_given(body, key))
    offer(key, {.regex = body.get<std::string>(key)});
  if (const char* key = "guided_grammar"; is_given(body, key))
    offer(key, {.grammar = body.get<std::string>(key)});
  return chosen;
}

StructuredOutputs read_flat_form(const Config& fields) { return read_form(fields, "schema"); }

void read_tools(const Config& body, Request& request) {
  request.tool_choice = read_tool_choice(body);
  if (!is_given(body, "tools") || request.tool_choice.mode == ToolChoice::Mode::kNone) return;
  for (const Config& tool : body.sections("tools")) {
    const Config function = function_of(tool);
    request.tools.push_back({.name = function.get<std::string>("name"),
                             .description = function.get<std::string>("description", ""),
                             .parameters = find_schema(function, "parameters").value_or(""),
                             .strict = function.get("strict", false)});
  }
}

}  // namespace stillframe::openai
