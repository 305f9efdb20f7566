#pragma once

#include "nn/loader.h"
#include "nn/token_table.h"

namespace stillframe {

/// Loads the input embeddings and the LM head. As in transformers, tie_word_embeddings shares one
/// matrix only if the checkpoint lacks the other: a fine-tune may have trained its own head and
/// left the setting on.
inline nn::TokenTable load_token_table(const nn::Loader& embeddings, const nn::Loader& head,
                                       int vocabulary, int width, bool is_tied) {
  const bool has_head = head.contains("weight");
  const bool has_only_head = has_head && !embeddings.contains("weight");
  return {is_tied && has_only_head ? head : embeddings, head, vocabulary, width,
          is_tied && !has_head};
}

}  // namespace stillframe
