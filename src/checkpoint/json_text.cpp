#include "checkpoint/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace stillframe {

std::size_t json_string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

JsonText::JsonText(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);  // A byte-order mark.
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text_ = text.substr(0, text.find_last_not_of(kSpace) + 1);
}

JsonText JsonText::operator[](std::string_view key) const {
  if (!text_.starts_with('{')) return {};
  const std::vector<JsonText> all = children();
  for (std::size_t end = all.size(); end >= 2; end -= 2) {
    if (nlohmann::json::parse(all[end - 2].text_) == key) return all[end - 1];
  }
  return {};
}

std::vector<JsonText> JsonText::items() const {
  return text_.starts_with('[') ? children() : std::vector<JsonText>();
}

std::vector<JsonText> JsonText::children() const {
  std::vector<JsonText> all;
  std::size_t start = 1;
  int depth = 0;
  for (std::size_t at = 1; at < text_.size(); ++at) {
    const char mark = text_[at];
    if (mark == '"') at += json_string_length(text_.substr(at)) - 1;
    if (mark == '[' || mark == '{') ++depth;
    if (mark == ']' || mark == '}') --depth;
    if (depth < 0 || (depth == 0 && (mark == ',' || mark == ':'))) {
      const JsonText child(text_.substr(start, at - start));
      if (!child.text_.empty()) all.push_back(child);
      start = at + 1;
    }
  }
  return all;
}

}  // namespace stillframe
