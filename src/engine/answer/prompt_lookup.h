#pragma once

#include <span>
#include <vector>

#include "text/tokenizer.h"

namespace stillframe {

/// Drafts by prompt lookup (vLLM's n-gram speculation): if the last few tokens have come before, in
/// the prompt or the answer, then what followed them is likely to follow again.
class PromptLookup {
 public:
  PromptLookup(std::span<const TokenId> prompt, int longest_draft);

  void append(TokenId token) { tokens_.push_back(token); }

  /// A longer match is a better sign of a quotation, and gets a longer draft. It is valid until
  /// the next `append`.
  std::span<const TokenId> draft() const;

 private:
  std::vector<TokenId> tokens_;
  int longest_draft_;
};

}  // namespace stillframe
