#include "grammar/forced_token.h"

#include <algorithm>

namespace stillframe {

std::optional<TokenId> find_forced_token(const TokenMask& mask, const Tokenizer& tokenizer) {
  std::string_view forced;  // Up to the first byte at which two tokens differ.
  bool has_fork = false;
  for (auto token = mask.first_from(0); token; token = mask.first_from(*token + 1)) {
    const std::string_view text = tokenizer.bytes(*token);
    const auto [own, other] = std::ranges::mismatch(forced, text);
    if (own != forced.end() && other != text.end()) {
      forced = {forced.begin(), own};
      has_fork = true;
      if (forced.empty()) return std::nullopt;
    } else if (other != text.end() && !has_fork) {
      forced = text;
    }
  }

  std::optional<TokenId> longest;
  for (auto token = mask.first_from(0); token; token = mask.first_from(*token + 1)) {
    const std::size_t size = tokenizer.bytes(*token).size();
    // Of two tokens with the same text, the lower is a fallback for a single byte.
    if (size <= forced.size() && (!longest || size >= tokenizer.bytes(*longest).size())) {
      longest = token;
    }
  }
  return longest;
}

}  // namespace stillframe
