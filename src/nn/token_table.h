#pragma once

#include "nn/linear.h"

namespace stillframe::nn {

/// A decoder's two ends: from a token to its embedding, and from rows to logits.
class TokenTable {
 public:
  /// If `is_tied`, the head has the embeddings for its weights.
  TokenTable(const Loader& embeddings, const Loader& head, int vocabulary, int width, bool is_tied)
      : embeddings_(
            embeddings.keep(embeddings.source("weight", {vocabulary, width}), Precision::kFine)),
        head_(head, (is_tied ? embeddings : head).source("weight", {vocabulary, width}), Tensor(),
              Precision::kFine) {
    if (is_tied) head.ignore("weight");
  }

  int vocabulary() const { return embeddings_.rows; }

  void embed(int token, std::span<float> row) const {
    expect(token >= 0 && token < vocabulary(), "a token of the vocabulary");
    embeddings_.read(token, row);
  }

  Tensor logits(const Tensor& x) const { return head_(x); }

 private:
  MatrixSource embeddings_;  // On the host, where prompts are put together.
  Linear head_;
};

}  // namespace stillframe::nn
