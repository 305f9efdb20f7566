#pragma once

#include "nn/linear.h"

namespace stillframe::nn {

/// A decoder's two ends: from a token to its embedding, and from rows to logits.
class TokenTable {
 public:
  /// If `is_tied`, the head has the embeddings for its weights.
  TokenTable(const Loader& embeddings, const Loader& head, int vocabulary, int width, bool is_tied)
      : embeddings_(embeddings.source("weight", {vocabulary, width})),
        head_(head, is_tied ? embeddings_ : head.source("weight", {vocabulary, width}), Tensor(),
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
  MatrixSource embeddings_;  // Stays in the file: a request needs only a few of its rows.
  Linear head_;
};

}  // namespace stillframe::nn
