#pragma once

#include <span>
#include <variant>
#include <vector>

#include "models/network.h"

namespace stillframe {

/// What a decoder is given for one request, row by row. It no longer matters what media they show.
class Rows {
 public:
  explicit Rows(const Decoder& decoder) : decoder_(&decoder) {}

  int size() const { return static_cast<int>(rows_.size()); }

  void add_token(TokenId token) { rows_.emplace_back(token); }
  /// embeddings: [any, the decoder's width]
  void add_embeddings(std::span<const float> embeddings);

  /// Appends rows [first, first + count) to `out`.
  void embed(int first, int count, std::vector<float>& out) const;

 private:
  const Decoder* decoder_;
  std::vector<std::variant<TokenId, std::vector<float>>> rows_;
};

}  // namespace stillframe
