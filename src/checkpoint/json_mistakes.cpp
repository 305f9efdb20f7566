#include "checkpoint/json_mistakes.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>

namespace stillframe {

std::optional<std::string_view> name_json_mistake(std::string_view text, std::size_t offset) {
  using namespace std::string_view_literals;
  const auto is_letter = [](unsigned char byte) { return std::isalpha(byte) != 0; };
  if (offset >= text.size()) return std::nullopt;
  // Go back to the start of the word: in `fps`, the parser accepts the f as the start of `false`.
  std::size_t start = offset;
  while (start > 0 && is_letter(text[start - 1])) --start;
  const std::size_t previous = text.substr(0, start).find_last_not_of(" \t\r\n");
  const char before = previous == std::string_view::npos ? '\0' : text[previous];
  const auto is_at = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words,
                               [&](auto word) { return text.substr(start).starts_with(word); });
  };

  if (is_at({"\xFF\xFE", "\xFE\xFF", "\0"sv})) return "it looks like UTF-16, and must be UTF-8";
  if (is_at({"'{", "'["}) && start == 0) {
    return R"(it starts with a single quote, which cmd passes on: there, write "{\"key\": 1}")";
  }
  if (before == '}' && is_at({"{", ","})) return "more follows the end of the object";
  if (before == ',' && is_at({"}", "]"})) return "a comma must not follow the last item";
  // The remaining mistakes occur only where a key or a value should start.
  if (before != '\0' && "{[,:"sv.find(before) == std::string_view::npos) return std::nullopt;
  if (is_at({"'"})) return "JSON takes double quotes, not single ones as Python prints them";
  if (is_at({"“", "”", "„", "‘", "’"})) return "JSON takes straight double quotes, not curly ones";
  if (is_at({"\\\""})) return "a quote has a backslash before it, which this shell does not need";
  if (is_at({"True", "False", "None"})) return "JSON spells them true, false and null";
  if (is_at({"NaN", "Infinity"})) return "JSON has no NaN or Infinity";
  if (is_at({"//", "/*", "#"})) return "JSON has no comments";
  if (before != '\0' && is_letter(text[start])) {
    return "a key or a text lacks its double quotes, which a shell removes unless they are escaped";
  }
  return std::nullopt;
}

}  // namespace stillframe
