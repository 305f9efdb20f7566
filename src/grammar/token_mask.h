#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/numbers.h"
#include "text/tokenizer.h"

namespace stillframe {

/// The tokens that may come next, one bit for each.
class TokenMask {
 public:
  static constexpr int kWordBits = 32;

  explicit TokenMask(int vocabulary)
      : vocabulary_(vocabulary), words_(ceil_div(vocabulary, kWordBits)) {}

  /// A model's logits may be padded beyond its tokenizer's vocabulary. Those are never allowed.
  bool allows(TokenId token) const { return (word(token / kWordBits) & bit_of(token)) != 0; }
  bool allows_any() const {
    return std::ranges::any_of(words_, [](std::uint32_t word) { return word != 0; });
  }
  /// The lowest token that it allows, from this one on.
  std::optional<TokenId> first_from(TokenId token) const {
    std::uint32_t wanted = ~(bit_of(token) - 1);
    for (int i = token / kWordBits; i < std::ssize(words_); ++i, wanted = ~0U) {
      if ((words_[i] & wanted) != 0) return i * kWordBits + std::countr_zero(words_[i] & wanted);
    }
    return std::nullopt;
  }
  void set(TokenId token, bool is_allowed) {
    std::uint32_t& word = words_.at(token / kWordBits);
    word = is_allowed ? word | bit_of(token) : word & ~bit_of(token);
  }

  std::uint32_t word(std::size_t index) const { return index < words_.size() ? words_[index] : 0; }

  /// Has `write` set all of the words. The last may have bits to spare, which are then cleared.
  void overwrite(const auto& write) {
    write(std::span(words_));
    if (vocabulary_ % kWordBits != 0) words_.back() &= bit_of(vocabulary_) - 1;
  }

 private:
  static std::uint32_t bit_of(TokenId token) { return std::uint32_t{1} << (token % kWordBits); }

  int vocabulary_;
  std::vector<std::uint32_t> words_;
};

}  // namespace stillframe
