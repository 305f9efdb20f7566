#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "text/marked_text.h"
#include "text/tokenizer.h"

namespace stillframe {

/// An entry of `added_tokens`, with the names that tokenizer.json gives its options.
struct AddedToken {
  TokenId id;
  std::string content;
  bool special = false;      ///< Matches only in markup, never in a user's text.
  bool single_word = false;  ///< Does not match inside a word.
  bool lstrip = false;       ///< Absorbs the white space before it.
  bool rstrip = false;       ///< Absorbs the white space after it.
  bool normalized = false;   ///< Is matched after normalization, rather than before.
};

/// Finds added tokens in a text, before the rest of it goes to the pre-tokenizer.
class AddedTokenMatcher {
 public:
  using Piece = std::variant<MarkedText, TokenId>;

  void add(const std::string& spelling, const AddedToken& token);
  bool empty() const { return by_spelling_.empty(); }

  /// Splits `text` into added tokens and the text between them. Matching is leftmost-longest.
  std::vector<Piece> split(const MarkedText& text) const;

 private:
  struct Match {
    const AddedToken* token;
    std::size_t start;
    std::size_t end;
  };

  std::optional<Match> find(const MarkedText& text, std::size_t offset) const;

  std::map<std::string, AddedToken, std::less<>> by_spelling_;
  /// For each first byte, the lengths of the tokens that start with it, longest first.
  std::array<std::set<std::size_t, std::greater<>>, 256> lengths_;
};

}  // namespace stillframe
