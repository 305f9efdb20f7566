#include "engine/watch/subject.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

namespace stillframe {
namespace {

// clang-format off
constexpr auto kOpenings = std::to_array<std::string_view>({
    "is there ", "do you see ", "can you see "});
/// Each of these adds nothing to a question about a picture.
constexpr auto kEndings = std::to_array<std::string_view>({
    " in the picture", " in this picture", " in the image", " in this image", " in the frame",
    " in this frame", " in the video", " in this video", " in the scene", " in this scene",
    " in view", " in sight", " visible", " present", " there", " here", " anywhere"});
constexpr auto kAnyPerson = std::to_array<std::string_view>({
    "someone", "somebody", "anyone", "anybody", "any person"});
/// After a name's first word, these make it more than a name.
constexpr auto kRelations = std::to_array<std::string_view>({
    "above", "ahead", "alone", "and", "around", "asleep", "at", "awake", "behind", "below", "by",
    "close", "down", "downstairs", "home", "in", "indoors", "inside", "left", "near", "nearby", "not",
    "now", "on", "open", "or", "out", "outdoors", "outside", "right", "that", "today", "under", "up",
    "upstairs", "who", "with", "without", "yet"});
// clang-format on

constexpr int kMostWords = 3;

bool take_prefix(std::string_view& text, std::span<const std::string_view> prefixes) {
  const auto found =
      std::ranges::find_if(prefixes, [&](auto each) { return text.starts_with(each); });
  if (found != prefixes.end()) text.remove_prefix(found->size());
  return found != prefixes.end();
}

bool take_suffix(std::string_view& text, std::span<const std::string_view> suffixes) {
  const auto found =
      std::ranges::find_if(suffixes, [&](auto each) { return text.ends_with(each); });
  if (found != suffixes.end()) text.remove_suffix(found->size());
  return found != suffixes.end();
}

/// In lower case, with single spaces and no question mark.
std::string normalized(std::string_view question) {
  std::string text;
  for (const unsigned char letter : question) {
    if (!std::isspace(letter)) {
      text += static_cast<char>(std::tolower(letter));
    } else if (!text.empty() && text.back() != ' ') {
      text += ' ';
    }
  }
  return text.erase(text.find_last_not_of(" ?.") + 1);
}

bool is_plain_name(std::string_view name) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) || c == ' ' || c == '-'; };
  if (!std::ranges::all_of(name, is_letter) || std::ranges::count(name, ' ') >= kMostWords)
    return false;
  for (std::size_t space = name.find(' '); space != std::string_view::npos;
       space = name.find(' ')) {
    name.remove_prefix(space + 1);
    const std::string_view word = name.substr(0, name.find(' '));
    const bool is_participle = word.ends_with("ing") || word.ends_with("ed");
    if (is_participle || std::ranges::count(kRelations, word) > 0) return false;
  }
  return true;
}

}  // namespace

std::optional<Subject> subject_of(std::string_view question) {
  const std::string whole = normalized(question);
  std::string_view text = whole;
  const bool has_opening = take_prefix(text, kOpenings);
  bool has_ending = false;
  while (take_suffix(text, kEndings)) has_ending = true;
  constexpr std::array kVerb{std::string_view("is ")};
  if (!has_opening && !(has_ending && take_prefix(text, kVerb))) return std::nullopt;

  if (std::ranges::count(kAnyPerson, text) > 0) return Subject{"a", "person"};
  const std::string_view article = text.substr(0, text.find(' '));
  if ((article != "a" && article != "an") || article == text) return std::nullopt;
  text.remove_prefix(article.size() + 1);
  if (!is_plain_name(text)) return std::nullopt;
  return Subject{std::string(article), std::string(text)};
}

}  // namespace stillframe
