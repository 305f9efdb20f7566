#pragma once

#include <string>
#include <vector>

#include "grammar/token_mask.h"
#include "text/tokenizer.h"

namespace stillframe {

/// The tokens that are not whole characters.
class PartialTokens {
 public:
  explicit PartialTokens(Tokenizer tokenizer);

 private:
  friend class Utf8Guard;

  Tokenizer tokenizer_;
  std::vector<TokenId> all_;
  std::vector<TokenId> never_first_;  // Those that are invalid after a whole character.
};

/// Keeps one answer valid UTF-8. XGrammar takes an overlong form or a surrogate for a character,
/// and such bytes would reach the user as several U+FFFD, which the grammar never allowed.
class Utf8Guard {
 public:
  explicit Utf8Guard(const PartialTokens& tokens) : tokens_(tokens) {}

  /// Takes the tokens that would make the answer invalid out of the mask.
  void narrow(TokenMask& mask) const;
  void accept(TokenId token);
  void roll_back(int tokens) { unfinished_.resize(unfinished_.size() - tokens); }

 private:
  const PartialTokens& tokens_;
  // The bytes so far of the last character: at the start, and after each token.
  std::vector<std::string> unfinished_{""};
};

}  // namespace stillframe
