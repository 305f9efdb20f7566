#pragma once

#include "nn/loader.h"
#include "nn/token_table.h"

namespace stillframe {

/// As in transformers, tie_word_embeddings only lets one table stand in for the other where the
/// checkpoint lacks it. A fine-tune may have trained a head of its own and left the setting on.
inline nn::TokenTable load_token_table(const nn::Loader& embeddings, const nn::Loader& head,
                                       int vocabulary, int width, bool is_tied) {
  const bool has_head = head.contains("weight");
  const bool has_only_head = has_head && !embeddings.contains("weight");
  return {is_tied && has_only_head ? head : embeddings, head, vocabulary, width,
          is_tied && !has_head};
}

}  // namespace stillframe
