#include "checkpoint/names.h"

#include <algorithm>

namespace stillframe {
namespace {

bool is_word_character(char c) {
  return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9') || c == '_';
}

bool is_safe_component(std::string_view component) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  return !component.empty() && component != "." && component != ".." &&
         std::ranges::none_of(component, is_control);
}

}  // namespace

bool is_inner_path(std::string_view path) {
  for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    if (!is_safe_component(path.substr(0, slash))) return false;
    path.remove_prefix(slash + 1);
  }
  return is_safe_component(path);
}

bool is_plain_name(std::string_view name) {
  constexpr std::size_t kLongest = 96;  // The hub's limit.
  const auto is_allowed = [](char c) { return is_word_character(c) || c == '-' || c == '.'; };
  return !name.empty() && name.size() <= kLongest && is_word_character(name.front()) &&
         is_word_character(name.back()) && std::ranges::all_of(name, is_allowed);
}

bool is_hub_name(std::string_view name) {
  // The cache writes '/' as "--", so a name that contains "--" could collide with another model's.
  if (name.find("--") != std::string_view::npos) return false;
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) return is_plain_name(name);
  return is_plain_name(name.substr(0, slash)) && is_plain_name(name.substr(slash + 1));
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace stillframe
