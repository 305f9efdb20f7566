#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/tokenizer.h"

namespace stillframe {

/// The BPE model. A word starts as one token per character, or per byte for a character that has no
/// token. Adjacent pairs are then merged, lowest rank first, until no merge applies.
class BytePairEncoder {
 public:
  void add_byte(std::uint8_t byte, TokenId token);
  void add_character(char32_t code_point, TokenId token);
  /// A merge's rank is the order in which it was added.
  void add_merge(TokenId left, TokenId right, TokenId merged);
  /// Makes `word` a single token regardless of the merges, for `ignore_merges`.
  void add_whole_word(std::string word, TokenId token);

  bool has_all_bytes() const;

  /// Appends to `tokens`. A byte that has no token is dropped, as the `tokenizers` library does.
  void encode(std::string_view word, std::vector<TokenId>& tokens) const;

 private:
  struct Merge {
    int rank;
    TokenId merged;
  };

  const Merge* find_merge(TokenId left, TokenId right) const;
  void apply_merges(std::vector<TokenId>& word) const;

  std::array<std::optional<TokenId>, 256> byte_tokens_{};
  std::unordered_map<char32_t, TokenId> character_tokens_;
  std::unordered_map<std::uint64_t, Merge> merges_;
  int next_rank_ = 0;
  std::unordered_map<std::string, TokenId> whole_words_;
};

}  // namespace stillframe
