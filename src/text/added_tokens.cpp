#include "text/added_tokens.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

Utf8Character last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
  return first_character(text.substr(start));
}

std::string_view category_of(char32_t code_point) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(code_point));
}

/// Unicode's White_Space property.
bool is_white_space(char32_t c) {
  return category_of(c).starts_with('Z') || (c >= '\t' && c <= '\r') || c == 0x85;
}

/// Unicode's definition of \w.
bool is_word_character(char32_t c) {
  const std::string_view category = category_of(c);
  const bool is_joiner = c == 0x200C || c == 0x200D;
  const bool is_enclosed_letter = (c >= 0x24B6 && c <= 0x24E9) || (c >= 0x1F130 && c <= 0x1F149) ||
                                  (c >= 0x1F150 && c <= 0x1F169) || (c >= 0x1F170 && c <= 0x1F189);
  return category.starts_with('L') || category.starts_with('M') || category == "Nd" ||
         category == "Nl" || category == "Pc" || is_joiner || is_enclosed_letter;
}

bool touches_a_word(std::string_view before, std::string_view after) {
  return (!before.empty() && is_word_character(last_character(before).code_point)) ||
         (!after.empty() && is_word_character(first_character(after).code_point));
}

std::size_t length_of_leading_space(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size()) {
    const Utf8Character next = first_character(text.substr(length));
    if (!is_white_space(next.code_point)) break;
    length += next.length;
  }
  return length;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_white_space(last_character(text).code_point)) {
    text.remove_suffix(last_character(text).length);
  }
  return text;
}

}  // namespace

void AddedTokenMatcher::add(const std::string& spelling, const AddedToken& token) {
  if (spelling.empty()) fail("added token {} is empty", token.id);
  by_spelling_.insert_or_assign(spelling, token);
  lengths_[static_cast<std::uint8_t>(spelling.front())].insert(spelling.size());
}

std::vector<AddedTokenMatcher::Piece> AddedTokenMatcher::split(const MarkedText& text) const {
  const std::string_view bytes = text.str();
  std::vector<Piece> pieces;
  std::size_t done = 0;
  // As in the `tokenizers` library, the search resumes at the end of a match, even one that
  // single_word rejects.
  for (auto match = find(text, 0); match; match = find(text, match->end)) {
    const auto [token, start, end] = *match;
    if (token->single_word && touches_a_word(bytes.substr(0, start), bytes.substr(end))) continue;

    std::string_view gap = bytes.substr(done, std::max(start, done) - done);
    if (token->lstrip) gap = without_trailing_space(gap);
    if (!gap.empty()) pieces.emplace_back(text.substr(done, gap.size()));
    pieces.emplace_back(token->id);
    // The previous token's rstrip may have gone past this match. Do not scan that space again.
    done = token->rstrip ? std::max(done, end) : end;
    if (token->rstrip) done += length_of_leading_space(bytes.substr(done));
  }
  if (done < bytes.size()) pieces.emplace_back(text.substr(done));
  return pieces;
}

std::optional<AddedTokenMatcher::Match> AddedTokenMatcher::find(const MarkedText& text,
                                                                std::size_t offset) const {
  const std::string_view bytes = text.str();
  for (; offset < bytes.size(); ++offset) {
    for (const std::size_t length : lengths_[static_cast<std::uint8_t>(bytes[offset])]) {
      if (length > bytes.size() - offset) continue;
      const auto found = by_spelling_.find(bytes.substr(offset, length));
      if (found == by_spelling_.end()) continue;
      if (!found->second.special || text.is_markup(offset, length)) {
        return Match{.token = &found->second, .start = offset, .end = offset + length};
      }
    }
  }
  return std::nullopt;
}

}  // namespace stillframe
