#pragma once

// A prompt that gets no chat template, as text and as token ids.

#include <string>
#include <vector>

#include "engine/model.h"
#include "stillframe/request.h"

namespace stillframe {

/// Special tokens count in a text. With `adds_bos`, a text's tokens start with one BOS token, if
/// the model has one. Token ids are returned as they are.
std::vector<TokenId> token_ids_of(const RawPrompt& prompt, const Model& model, bool adds_bos);

/// Refuses a token id that is outside the vocabulary.
std::string text_of(const RawPrompt& prompt, const Model& model);

/// The prompt as a chat template would have written it, so that its placeholders can be found.
MarkedText markup_of(const RawPrompt& prompt, const Model& model);

}  // namespace stillframe
