#pragma once

#include <optional>

#include "grammar/token_mask.h"

namespace stillframe {

/// The longest token of the mask that agrees with all its others: each is a prefix of it, or begins
/// with it. There is one wherever a grammar leaves no choice of text, but only of how to spell it.
std::optional<TokenId> find_forced_token(const TokenMask& mask, const Tokenizer& tokenizer);

}  // namespace stillframe
