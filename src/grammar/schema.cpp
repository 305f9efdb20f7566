#include "grammar/schema.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <span>
#include <vector>

#include "base/error.h"
#include "checkpoint/json.h"

namespace stillframe {
namespace {

using Schema = nlohmann::ordered_json;
using Pointer = Schema::json_pointer;

struct TypedKeyword {
  const char* name;
  const char* type;  ///< The only type of value that it says anything about.
};

// clang-format off
constexpr std::array kNeverEnforced{
    "not", "if", "contains", "dependencies", "dependentRequired", "dependentSchemas",
    "unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$recursiveRef"};

/// XGrammar follows the first of these that a schema has, and ignores all else in it.
constexpr std::array kOverriding{"$ref", "const", "enum", "anyOf", "oneOf", "allOf"};

constexpr auto kTypedKeywords = std::to_array<TypedKeyword>({
    {"properties", "object"}, {"required", "object"}, {"additionalProperties", "object"},
    {"patternProperties", "object"}, {"propertyNames", "object"},
    {"minProperties", "object"}, {"maxProperties", "object"},
    {"items", "array"}, {"prefixItems", "array"}, {"minItems", "array"}, {"maxItems", "array"},
    {"pattern", "string"}, {"format", "string"}, {"minLength", "string"}, {"maxLength", "string"},
    {"minimum", "number"}, {"maximum", "number"}, {"multipleOf", "number"},
    {"exclusiveMinimum", "number"}, {"exclusiveMaximum", "number"}});

constexpr auto kXGrammarFormats = std::to_array<std::string_view>({
    "duration", "email", "hostname", "ipv6", "json-pointer", "relative-json-pointer",
    "uri", "uri-reference", "uri-template", "uuid"});
// clang-format on

/// XGrammar's own forms of these include 31 February, a 61st second and the address 010.0.0.1,
/// which parsers refuse.
std::optional<std::string> pattern_of_format(std::string_view format) {
  std::string date =
      R"(([1-9]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31))"
      R"(|([1-9]\d(0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)-02-29))";
  std::string time =
      R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string byte = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  if (format == "ipv4") return fmt::format(R"({0}(\.{0}){{3}})", byte);
  if (format == "date") return date;
  if (format == "time") return time;
  if (format == "date-time") return date + "T" + time;
  return std::nullopt;
}

bool is_of_type(const Schema& value, const Schema& type) {
  if (type.is_array()) {
    return std::ranges::any_of(type, [&](const Schema& one) { return is_of_type(value, one); });
  }
  if (type == "integer") return value.is_number() && std::fmod(value.get<double>(), 1) == 0;
  return type == value.type_name();
}

bool may_be(const Schema& schema, const char* type) {
  const Schema& types = schema.at("type");
  return types.is_array() ? std::ranges::count(types, type) > 0 : types == type;
}

[[noreturn]] void refuse(const Pointer& place, std::string_view keyword,
                         std::string_view complaint = "is not supported") {
  fail("\"{}\" at #{:.200} {}", keyword, place.to_string(), complaint);
}

/// XGrammar would write such a number rounded.
bool holds_huge_number(const Schema& value) {
  if (value.is_structured()) return std::ranges::any_of(value, holds_huge_number);
  return value.is_number() && std::abs(value.get<double>()) >= 0x1p63;
}

/// Whether XGrammar can keep an additional property from taking this name.
bool is_plain_name(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  });
}

/// A schema's pattern may match any part of a string, and XGrammar's must match all of it. One with
/// no anchor is mostly meant for the whole string, but "^https://" is meant to go on.
std::string with_open_end(const std::string& pattern) {
  if (pattern.starts_with('^') == pattern.ends_with('$')) return pattern;
  return pattern.starts_with('^') ? pattern + ".*" : ".*" + pattern;
}

std::optional<Pointer> target_of(const Schema& reference) {
  if (!reference.is_string() || !reference.get<std::string>().starts_with('#')) return std::nullopt;
  return Pointer(reference.get<std::string>().substr(1));
}

class Rewriter {
 public:
  Rewriter(Schema root, std::vector<Diagnostic>& warnings)
      : root_(std::move(root)), warnings_(warnings) {}

  /// A definition is visited only if something refers to it.
  Schema rewrite() && {
    visit(root_, Pointer());
    std::set<std::string> visited{""};
    while (!references_.empty()) {
      const auto [target, place] = references_.back();
      references_.pop_back();
      if (!visited.insert(target.to_string()).second) continue;
      if (!root_.contains(target)) refuse(place, "$ref", "leads nowhere");
      visit(root_.at(target), target);
    }
    for (const auto& [target, tag] : tags_) {
      Schema& required = root_.at(target)["required"];
      if (std::ranges::count(required, Schema(tag)) == 0) required.push_back(tag);
    }
    return std::move(root_);
  }

 private:
  void visit(Schema& schema, const Pointer& place) {
    if (schema.is_boolean()) return;
    if (!schema.is_object()) fail("#{:.200} must be an object", place.to_string());
    for (const char* keyword : kNeverEnforced) {
      if (schema.contains(keyword)) refuse(place, keyword);
    }
    if (schema.value("uniqueItems", Schema()) == true) refuse(place, "uniqueItems");
    if (schema.contains("$id") && !place.empty()) refuse(place, "$id");
    if (schema.contains("oneOf") && schema.contains("discriminator")) untag_union(schema);

    const auto* const overriding = std::ranges::find_if(
        kOverriding, [&](const char* keyword) { return schema.contains(keyword); });
    if (overriding != kOverriding.end()) return visit_overridden(schema, place, *overriding);

    const auto* const typed = std::ranges::find_if(
        kTypedKeywords, [&](const TypedKeyword& keyword) { return schema.contains(keyword.name); });
    if (!schema.contains("type")) {
      if (typed == kTypedKeywords.end()) return;
      schema["type"] = typed->type;
    }
    if (schema["type"].empty()) refuse(place, "type", "allows nothing");
    if (may_be(schema, "object")) visit_object(schema, place);
    if (may_be(schema, "array")) visit_array(schema, place);
    if (may_be(schema, "string")) visit_string(schema, place);
  }

  /// Pydantic writes a discriminated union as a `oneOf` of references, and XGrammar cannot see that
  /// they exclude each other. If each has a tag of its own and must write it, `anyOf` says the
  /// same.
  void untag_union(Schema& schema) {
    const std::string tag = schema["discriminator"].value("propertyName", "");
    std::set<Schema> values;
    std::vector<std::pair<Pointer, std::string>> tags;
    for (const Schema& branch : schema["oneOf"]) {
      const std::optional<Pointer> target = target_of(branch.value("$ref", Schema()));
      if (!target || !root_.contains(*target / "properties" / tag)) return;
      if (root_.at(*target).value("type", Schema()) != "object") return;
      const Schema& own = root_.at(*target / "properties" / tag);
      for (const Schema& value : own.value("enum", Schema::array({own.value("const", Schema())}))) {
        if (!value.is_primitive() || value.is_null() || !values.insert(value).second) return;
      }
      tags.emplace_back(*target, tag);
    }
    if (schema.contains("anyOf")) return;
    tags_.insert(tags_.end(), tags.begin(), tags.end());
    Schema branches = std::move(schema["oneOf"]);
    schema.erase("oneOf");
    schema["anyOf"] = std::move(branches);
  }

  void visit_overridden(Schema& schema, const Pointer& place, const std::string& keyword) {
    const auto refuse_beside = [&](const char* other) {
      if (other == keyword || !schema.contains(other)) return;
      refuse(place, other, fmt::format("is not supported beside \"{}\"", keyword));
    };
    for (const TypedKeyword& other : kTypedKeywords) refuse_beside(other.name);
    // Pydantic may write a Literal as both.
    if (keyword == "const" && schema.value("enum", Schema()) == Schema::array({schema["const"]})) {
      schema.erase("enum");
    }
    std::ranges::for_each(kOverriding, refuse_beside);

    const Schema type = schema.value("type", Schema());
    Schema& value = schema[keyword];
    if ((keyword == "const" || keyword == "enum") && holds_huge_number(value)) {
      refuse(place, keyword, "holds too large a number");
    }
    if (keyword == "$ref") {
      refuse_beside("type");
      const std::optional<Pointer> target = target_of(value);
      if (!target) refuse(place, keyword, "must lead to a place in this schema");
      references_.emplace_back(*target, place);
    } else if (keyword == "const") {
      if (!type.is_null() && !is_of_type(value, type)) refuse(place, keyword, "is not of its type");
    } else if (!value.is_array() || value.empty()) {
      refuse(place, keyword, "must be a list of one or more");
    } else if (keyword == "enum") {
      std::erase_if(value.get_ref<Schema::array_t&>(),
                    [&](const Schema& one) { return !type.is_null() && !is_of_type(one, type); });
      if (value.empty()) refuse(place, keyword, "has no value of its type");
    } else {
      if (keyword == "allOf" && value.size() > 1) {
        refuse(place, keyword, "may hold only one schema");
      }
      for (std::size_t i = 0; i < value.size(); ++i) {
        if (!type.is_null()) {
          if (!value[i].is_object() || value[i].value("type", type) != type) refuse_beside("type");
          value[i]["type"] = type;
        }
        visit(value[i], place / keyword / i);
      }
    }
  }

  void visit_object(Schema& schema, const Pointer& place) {
    const bool lists_properties = schema.contains("properties");
    // XGrammar applies only one of the rules for a name, so they must not overlap.
    for (const char* keyword : {"patternProperties", "propertyNames"}) {
      if (!schema.contains(keyword)) continue;
      for (const char* other : {"properties", "required", "propertyNames"}) {
        if (other == std::string_view(keyword) || schema.value(other, Schema()).empty()) continue;
        refuse(place, keyword, fmt::format("is not supported beside \"{}\"", other));
      }
    }
    if (schema.value("patternProperties", Schema()).size() > 1) {
      refuse(place, "patternProperties", "may hold only one pattern");
    }
    const Schema additional = schema.value("additionalProperties", Schema(true));
    schema.emplace("additionalProperties", !lists_properties);
    const bool has_free_names =
        schema["additionalProperties"] != false || schema.contains("patternProperties");
    // A grammar cannot keep a name from being repeated.
    if (has_free_names && schema.value("minProperties", 0) > 1) refuse(place, "minProperties");

    for (const std::string& name : schema.value("required", std::vector<std::string>())) {
      Schema& properties = schema["properties"];
      if (properties.contains(name)) continue;
      if (additional == false) refuse(place, "required", "names what is not among the properties");
      if (additional != true) refuse(place, "required", "names what has no schema of its own");
      properties[name] = true;
    }
    for (const char* keyword : {"properties", "patternProperties"}) {
      if (!schema.contains(keyword)) continue;
      if (!schema[keyword].is_object()) refuse(place, keyword, "must be an object");
      for (const auto& [name, each] : schema[keyword].items()) visit(each, place / keyword / name);
    }
    const Schema properties = schema.value("properties", Schema::object());
    for (const auto& [name, each] : properties.items()) {
      if (!is_plain_name(name)) schema["additionalProperties"] = false;
    }
    visit(schema["additionalProperties"], place / "additionalProperties");
    if (schema.contains("propertyNames")) {
      Schema& names = schema["propertyNames"];
      if (names.is_object() && !names.contains("$ref")) names.emplace("type", "string");
      visit(names, place / "propertyNames");
    }
  }

  void visit_array(Schema& schema, const Pointer& place) {
    if (schema.value("items", Schema()).is_array()) {  // A tuple, as drafts before 2020 wrote it.
      Schema tuple = std::exchange(schema["items"], schema.value("additionalItems", Schema(false)));
      schema["prefixItems"] = std::move(tuple);
    }
    if (!schema.contains("items")) schema["items"] = !schema.contains("prefixItems");
    visit(schema["items"], place / "items");
    if (!schema.contains("prefixItems")) return;
    Schema& tuple = schema["prefixItems"];
    for (std::size_t i = 0; i < tuple.size(); ++i) visit(tuple.at(i), place / "prefixItems" / i);
  }

  void visit_string(Schema& schema, const Pointer& place) {
    const std::string format = schema.value("format", "");
    const char* const form = schema.contains("pattern") ? "pattern" : "format";
    if (!schema.contains(form)) return;
    for (const char* length : {"minLength", "maxLength"}) {
      if (!schema.contains(length)) continue;
      refuse(place, length, fmt::format("is not supported beside \"{}\"", form));
    }
    if (schema.contains("pattern")) {
      schema["pattern"] = with_open_end(schema["pattern"]);
      if (schema.erase("format") == 0) return;
      warnings_.push_back(
          {.cause = fmt::format(R"("format" at #{:.200} is left to the "pattern" beside it)",
                                place.to_string())});
    } else if (const auto pattern = pattern_of_format(format)) {
      schema.erase("format");
      schema["pattern"] = *pattern;
    } else if (std::ranges::count(kXGrammarFormats, format) == 0) {
      refuse(place, "format", fmt::format("is {:?}, which is not supported", format.substr(0, 40)));
    }
  }

  Schema root_;
  std::vector<std::pair<Pointer, Pointer>> references_;  // Each target, and where it is named.
  // Definitions that must write a tag. They change last, since one may be in the middle of its
  // visit.
  std::vector<std::pair<Pointer, std::string>> tags_;
  std::vector<Diagnostic>& warnings_;
};

}  // namespace

std::string enforceable_schema(std::string_view text, std::vector<Diagnostic>& warnings) try {
  return Rewriter(parse_ordered_json(text, "its text"), warnings).rewrite().dump();
} catch (const Schema::exception& error) {
  const std::string_view message = error.what();
  fail("it is not a valid schema: {:.200}", message.substr(message.find(' ') + 1));
}

}  // namespace stillframe
