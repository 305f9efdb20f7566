#pragma once

#include <span>
#include <vector>

#include "engine/placement.h"

namespace stillframe {

/// What a decoder is given for one request, row by row. It no longer matters what media they show.
class Rows {
 public:
  /// embeddings: for each item, [the tokens that it kept, the decoder's row width]
  Rows(Placement prompt, std::vector<std::vector<float>> embeddings)
      : placement_(std::move(prompt)), embeddings_(std::move(embeddings)) {}

  int size() const { return static_cast<int>(placement_.rows.size()); }

  void add_token(TokenId token) { placement_.add_next(token); }

  /// Appends rows [first, first + count) to the input of a step.
  void append_to(const Decoder& decoder, int first, int count, std::vector<float>& values,
                 std::vector<nn::Position>& positions) const;

 private:
  Placement placement_;
  std::vector<std::vector<float>> embeddings_;
};

}  // namespace stillframe
