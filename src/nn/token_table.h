#pragma once

#include <memory>
#include <span>

#include "nn/linear.h"

namespace stillframe::nn {

/// A decoder's two ends: the token embeddings (embed_tokens) and the output head (lm_head).
class TokenTable {
 public:
  /// If `is_tied`, the head's weights are read from the embeddings.
  TokenTable(const Loader& embeddings, const Loader& head, int vocabulary, int width, bool is_tied)
      : platform_(&embeddings.platform()),
        embeddings_(embeddings.load_embeddings(embeddings.source("weight", {vocabulary, width}))),
        head_(head, (is_tied ? embeddings : head).source("weight", {vocabulary, width}), Tensor(),
              Precision::kFine) {
    if (is_tied) head.ignore("weight");
  }

  Tensor embed(std::span<const int> tokens, const EmbedOptions& options) const {
    return platform_->embed(*embeddings_, tokens, options);
  }

  Tensor logits(const Tensor& x) const { return head_(x); }

 private:
  Platform* platform_;
  std::unique_ptr<EmbeddingTable> embeddings_;
  Linear head_;
};

}  // namespace stillframe::nn
