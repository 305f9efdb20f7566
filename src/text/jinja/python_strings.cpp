#include "text/jinja/python_strings.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"
#include "text/jinja/limits.h"
#include "text/jinja/work.h"
#include "text/search.h"
#include "text/utf8.h"

namespace stillframe::jinja {
namespace {

/// The definition of Python's `str.isspace`.
bool is_space(char32_t code_point) {
  const auto* property = utf8proc_get_property(static_cast<utf8proc_int32_t>(code_point));
  return property->category == UTF8PROC_CATEGORY_ZS ||
         property->bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         property->bidi_class == UTF8PROC_BIDI_CLASS_B ||
         property->bidi_class == UTF8PROC_BIDI_CLASS_S;
}

bool starts_with_one_of(std::string_view text, CharacterSet set) {
  count_work(kStepWork + set.value_or("").size());
  const Utf8Character first = first_character(text);
  if (!set) return is_space(first.code_point);
  return set->find(text.substr(0, first.length)) != std::string_view::npos;
}

bool starts_a_character(char byte) { return (byte & 0xC0) != 0x80; }

std::string_view after_first_character(std::string_view text) {
  return text.substr(first_character(text).length);
}

std::vector<MarkedText> split_at_spaces(const MarkedText& text, std::int64_t max_splits) {
  std::vector<MarkedText> words;
  std::string_view rest = lstrip(text.str());
  while (!rest.empty() && std::ssize(words) != max_splits) {
    std::string_view after = rest;
    while (!after.empty() && !starts_with_one_of(after, {})) after = after_first_character(after);
    words.push_back(marked_part(text, rest.substr(0, rest.size() - after.size())));
    check_weight(std::ssize(words) * kValueWeight);
    rest = lstrip(after);
  }
  if (!rest.empty()) words.push_back(marked_part(text, rest));
  return words;
}

}  // namespace

std::string_view lstrip(std::string_view text, CharacterSet unwanted) {
  while (!text.empty() && starts_with_one_of(text, unwanted)) text = after_first_character(text);
  return text;
}

std::string_view rstrip(std::string_view text, CharacterSet unwanted) {
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && !starts_a_character(text[last])) --last;
    if (!starts_with_one_of(text.substr(last), unwanted)) break;
    text = text.substr(0, last);
  }
  return text;
}

MarkedText marked_part(const MarkedText& text, std::string_view view) {
  count_work(kStepWork + view.size());
  return text.substr(view.data() - text.str().data(), view.size());
}

MarkedText marked_like(const MarkedText& original, std::string_view bytes) {
  return original.is_markup(0, original.str().size()) ? MarkedText::markup(bytes)
                                                      : MarkedText::plain(bytes);
}

std::vector<std::string_view> characters(std::string_view text) {
  count_work(count_characters(text) * sizeof(std::string_view));
  std::vector<std::string_view> result;
  for (; !text.empty(); text = after_first_character(text)) {
    result.push_back(text.substr(0, first_character(text).length));
  }
  return result;
}

std::int64_t count_characters(std::string_view text) {
  count_work(text.size());
  return std::ranges::count_if(text, starts_a_character);
}

std::strong_ordering compare(std::string_view left, std::string_view right) {
  count_work(1 + std::min(left.size(), right.size()));
  return left <=> right;
}

std::size_t search(std::string_view text, std::string_view wanted) {
  const std::size_t found = find_first(text, wanted);
  count_work(kStepWork + std::min(found, text.size()) + wanted.size());
  return found;
}

std::vector<MarkedText> split(const MarkedText& text, std::optional<std::string_view> separator,
                              std::int64_t max_splits) {
  if (!separator) return split_at_spaces(text, max_splits);
  if (separator->empty()) fail("cannot search for an empty string");
  std::vector<MarkedText> parts;
  std::string_view rest = text.str();
  while (std::ssize(parts) != max_splits) {
    const std::size_t found = search(rest, *separator);
    if (found == std::string::npos) break;
    parts.push_back(marked_part(text, rest.substr(0, found)));
    check_weight(std::ssize(parts) * kValueWeight);
    rest.remove_prefix(found + separator->size());
  }
  parts.push_back(marked_part(text, rest));
  return parts;
}

MarkedText join(const std::vector<MarkedText>& parts, const MarkedText& separator) {
  MarkedText joined;
  for (const MarkedText& part : parts) {
    count_work(kStepWork + separator.str().size() + part.str().size());
    if (&part != &parts.front()) joined += separator;
    joined += part;
    check_weight(std::ssize(joined.str()));
  }
  return joined;
}

}  // namespace stillframe::jinja
