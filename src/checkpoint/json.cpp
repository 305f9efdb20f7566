#include "checkpoint/json.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"
#include "checkpoint/json_mistakes.h"
#include "checkpoint/json_text.h"

namespace stillframe {
namespace {

/// nlohmann's message without its error id, and without its quote of the input, which can be huge.
std::string_view cause_of(const nlohmann::json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find(' ') + 1);
  return message.substr(0, message.find("; last read"));
}

constexpr std::string_view kFloatTag = "__float__";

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
      const std::size_t length = text.front() == '"' ? json_string_length(text) : 1;
      tagged += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return tagged;
}

/// Turns the tags back into numbers. This is a separate pass because, with a parser callback,
/// nlohmann takes time quadratic in the number of objects.
void untag_numbers(nlohmann::json& container) {
  using Limits = std::numeric_limits<double>;
  for (nlohmann::json& value : container) {
    if (!value.is_structured()) continue;
    untag_numbers(value);
    const auto word = value.find(kFloatTag);
    if (word == value.end()) continue;
    if (*word == "Infinity") {
      value = Limits::infinity();
    } else if (*word == "-Infinity") {
      value = -Limits::infinity();
    } else if (*word == "NaN") {
      value = Limits::quiet_NaN();
    }
  }
}

void check_limits(std::string_view text, std::string_view origin) {
  int depth = 0;
  int values = 0;
  // The parser will fail at an unmatched closing bracket, so the scan can stop there.
  for (std::size_t at = 0; at < text.size() && depth >= 0;) {
    const char mark = text[at];
    at += mark == '"' ? json_string_length(text.substr(at)) : 1;
    const bool opens = mark == '[' || mark == '{';
    if (mark == ']' || mark == '}') --depth;
    if (opens && ++depth > kMaxJsonDepth) {
      fail("{}: nests deeper than the limit of {} levels", origin, kMaxJsonDepth);
    }
    if ((opens || mark == ',') && ++values > kMaxJsonValues) {
      fail("{}: holds more than the limit of {} values", origin, kMaxJsonValues);
    }
  }
}

}  // namespace

nlohmann::json parse_json(std::string_view text, std::string_view origin) {
  if (text.empty()) fail("{}: is empty", origin);
  check_limits(text, origin);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    const std::string_view cause = cause_of(error);
    const std::optional<std::string_view> mistake = name_json_mistake(text, error.byte - 1);
    // For an error inside a string, the parser's own message is clear enough.
    if (!mistake || cause.find("invalid string") != std::string_view::npos)
      fail("{}: is not valid JSON: {}", origin, cause);
    const std::string_view place = cause.substr(0, cause.find(':'));
    fail("{}: is not valid JSON: {}: {}", origin, place, *mistake);
  } catch (const nlohmann::json::out_of_range&) {
    fail("{}: is not valid JSON: a number is too large", origin);
  }
}

nlohmann::json parse_json_object(std::string_view text, std::string_view origin) {
  nlohmann::json value = parse_json(text, origin);
  if (!value.is_object()) fail("{}: must be a JSON object, not {}", origin, describe(value));
  return value;
}

nlohmann::ordered_json parse_ordered_json(std::string_view text, std::string_view origin) {
  if (std::ssize(text) > kMaxOrderedJsonBytes) {
    fail({.kind = ErrorKind::kTooLarge,
          .cause = fmt::format("{}: is larger than the limit of {}", origin,
                               format_bytes(kMaxOrderedJsonBytes))});
  }
  parse_json(text, origin);  // For its limits and its errors.
  return nlohmann::ordered_json::parse(text);
}

nlohmann::json parse_python_json_object(std::string_view text, std::string_view origin) {
  check_limits(text, origin);  // Tagging can make a text several times as long.
  nlohmann::json object = parse_json_object(tag_non_finite_numbers(text), origin);
  untag_numbers(object);
  return object;
}

std::string describe(const nlohmann::json& value) {
  constexpr std::size_t kLongestQuote = 60;
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  if (value.is_string() && value.get_ref<const std::string&>().size() > kLongestQuote) {
    return "a long string";
  }
  return value.dump();
}

}  // namespace stillframe
