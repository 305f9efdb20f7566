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
  bool special = false;      ///< It counts only in markup.
  bool single_word = false;  ///< It does not count inside a word.
  bool lstrip = false;       ///< It takes the white space before it.
  bool rstrip = false;       ///< It takes the white space after it.
  bool normalized = false;   ///< It is looked for after the text has been normalized.
};

/// Cuts tokens out of a text by their spelling, before the rest is split into words.
class AddedTokenMatcher {
 public:
  using Piece = std::variant<MarkedText, TokenId>;

  void add(const std::string& spelling, const AddedToken& token);
  bool empty() const { return by_spelling_.empty(); }

  /// The tokens and the text between them, in order. The leftmost token wins, and the longest
  /// there.
  std::vector<Piece> split(const MarkedText& text) const;

 private:
  struct Match {
    const AddedToken* token;
    std::size_t start;
    std::size_t end;
  };

  std::optional<Match> find(const MarkedText& text, std::size_t offset) const;

  std::map<std::string, AddedToken, std::less<>> by_spelling_;
  /// For each first byte, the lengths worth looking up, longest first.
  std::array<std::set<std::size_t, std::greater<>>, 256> lengths_;
};

}  // namespace stillframe
