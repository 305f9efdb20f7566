#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>

#include "text/marked_text.h"
#include "text/tokenizer.h"

namespace stillframe {

/// The tokens that are cut out of a text by their spelling, before the rest is split into words.
class AddedTokens {
 public:
  struct Match {
    TokenId token;
    std::size_t offset;
    std::size_t length;
  };

  void add(const std::string& spelling, TokenId token, bool is_special);

  std::optional<TokenId> spelled(std::string_view spelling) const;
  bool is_special(TokenId token) const { return special_.contains(token); }

  /// The leftmost token from `offset` on, and the longest there. A special one must be all markup.
  std::optional<Match> find(const MarkedText& text, std::size_t offset) const;

 private:
  std::map<std::string, TokenId, std::less<>> by_spelling_;
  std::unordered_set<TokenId> special_;
  /// For each first byte, the lengths worth looking up, longest first.
  std::array<std::set<std::size_t, std::greater<>>, 256> lengths_;
};

}  // namespace stillframe
