#include "checkpoint/json.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"

namespace stillframe {
namespace {

/// The library's message without its error number and its echo of the input, which has no bound.
std::string_view cause_of(const nlohmann::json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find(' ') + 1);
  return message.substr(0, message.find("; last read"));
}

constexpr std::string_view kFloatTag = "__float__";

/// The length of the quoted string that `text` starts with, or of all of it if that never ends.
std::size_t string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

/// Python writes Infinity and NaN as bare words, which JSON does not have. This rewrites them in
/// the form that newer versions of transformers save: {"__float__": "Infinity"}.
std::string tag_non_finite_numbers(std::string_view text) {
  constexpr std::array<std::string_view, 3> kWords = {"Infinity", "-Infinity", "NaN"};
  std::string tagged;
  while (!text.empty()) {
    const auto word = std::ranges::find_if(kWords, [&](auto w) { return text.starts_with(w); });
    if (word != kWords.end()) {
      tagged += fmt::format(R"({{"{}":"{}"}})", kFloatTag, *word);
      text.remove_prefix(word->size());
    } else {
      const std::size_t length = text.front() == '"' ? string_length(text) : 1;
      tagged += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return tagged;
}

/// Turns each tagged number into a number as soon as it has been parsed.
bool untag_number(int, nlohmann::json::parse_event_t event, nlohmann::json& value) {
  using Limits = std::numeric_limits<double>;
  if (event != nlohmann::json::parse_event_t::object_end || !value.contains(kFloatTag)) return true;
  const nlohmann::json word = value.at(kFloatTag);
  if (word == "Infinity") value = Limits::infinity();
  if (word == "-Infinity") value = -Limits::infinity();
  if (word == "NaN") value = Limits::quiet_NaN();
  return true;
}

template <class Parse>
nlohmann::json parse_object(std::string_view text, std::string_view origin, const Parse& parse) {
  if (text.empty()) fail("{}: is empty", origin);
  nlohmann::json value;
  try {
    value = parse();
  } catch (const nlohmann::json::exception& error) {
    fail("{}: is not valid JSON: {}", origin, cause_of(error));
  }
  if (!value.is_object()) fail("{}: must be a JSON object, not {}", origin, describe(value));
  return value;
}

}  // namespace

nlohmann::json parse_json_object(std::string_view text, std::string_view origin) {
  return parse_object(text, origin, [&] {
    return nlohmann::json::parse(tag_non_finite_numbers(text), untag_number);
  });
}

nlohmann::json parse_untrusted_json(std::string_view text, std::string_view origin) {
  int depth = 0;
  int values = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char mark = text[at];
    at += mark == '"' ? string_length(text.substr(at)) : 1;
    const bool opens = mark == '[' || mark == '{';
    if (mark == ']' || mark == '}') --depth;
    if (opens && ++depth > kMaxJsonDepth) fail("{}: nests deeper than {}", origin, kMaxJsonDepth);
    if ((opens || mark == ',') && ++values > kMaxJsonValues) {
      fail("{}: holds more than {} values", origin, kMaxJsonValues);
    }
  }
  return parse_object(text, origin, [&] { return nlohmann::json::parse(text); });
}

std::string describe(const nlohmann::json& value) {
  constexpr std::size_t kLongestQuote = 60;
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  const std::string text = value.dump();
  return text.size() <= kLongestQuote ? text : "a long string";
}

}  // namespace stillframe
