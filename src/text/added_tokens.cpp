#include "text/added_tokens.h"

#include <cstdint>

#include "base/error.h"

namespace stillframe {

void AddedTokens::add(const std::string& spelling, TokenId token, bool is_special) {
  if (spelling.empty()) fail("added token {} is empty", token);
  by_spelling_[spelling] = token;
  if (is_special) special_.insert(token);
  lengths_[static_cast<std::uint8_t>(spelling.front())].insert(spelling.size());
}

std::optional<TokenId> AddedTokens::spelled(std::string_view spelling) const {
  const auto found = by_spelling_.find(spelling);
  if (found == by_spelling_.end()) return std::nullopt;
  return found->second;
}

std::optional<AddedTokens::Match> AddedTokens::find(const MarkedText& text,
                                                    std::size_t offset) const {
  const std::string_view bytes = text.str();
  for (; offset < bytes.size(); ++offset) {
    for (const std::size_t length : lengths_[static_cast<std::uint8_t>(bytes[offset])]) {
      if (length > bytes.size() - offset) continue;
      const std::optional<TokenId> token = spelled(bytes.substr(offset, length));
      if (token && (!is_special(*token) || text.is_markup(offset, length))) {
        return Match{.token = *token, .offset = offset, .length = length};
      }
    }
  }
  return std::nullopt;
}

}  // namespace stillframe
