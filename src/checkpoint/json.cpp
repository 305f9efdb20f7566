#include "checkpoint/json.h"

#include "base/error.h"

namespace stillframe {
namespace {

/// The library's message without its error number and its echo of the input, which has no bound.
std::string_view cause_of(const nlohmann::json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find(' ') + 1);
  return message.substr(0, message.find("; last read"));
}

}  // namespace

nlohmann::json parse_json_object(std::string_view text, std::string_view origin) {
  if (text.empty()) fail("{}: is empty", origin);
  nlohmann::json value;
  try {
    value = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    fail("{}: is not valid JSON: {}", origin, cause_of(error));
  }
  if (!value.is_object()) fail("{}: must be a JSON object, not {}", origin, describe(value));
  return value;
}

std::string describe(const nlohmann::json& value) {
  constexpr std::size_t kLongestQuote = 60;
  if (value.is_object()) return "an object";
  if (value.is_array()) return "a list";
  const std::string text = value.dump();
  return text.size() <= kLongestQuote ? text : "a long string";
}

}  // namespace stillframe
