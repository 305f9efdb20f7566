#pragma once

// A prompt that gets no chat template, as text and as token ids.

#include <span>
#include <string>
#include <vector>

#include "engine/model.h"
#include "stillframe/request.h"

namespace stillframe {

/// Special tokens count in `text`. With `adds_bos`, the result starts with exactly one BOS token,
/// if the model has one.
std::vector<TokenId> tokenize_raw(const std::string& text, const Model& model, bool adds_bos);

/// Refuses an id that is outside the vocabulary.
std::string detokenize(std::span<const TokenId> tokens, const Model& model);

/// The prompt as a chat template would have written it, so that its placeholders can be found.
MarkedText markup_of(const RawPrompt& prompt, const Model& model);

}  // namespace stillframe
