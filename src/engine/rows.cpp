#include "engine/rows.h"

#include <algorithm>

namespace stillframe {

void Rows::add_embeddings(std::span<const float> embeddings) {
  const int width = decoder_->width();
  expect(embeddings.size() % width == 0, "rows as wide as the decoder");
  for (auto row = embeddings.begin(); row != embeddings.end(); row += width) {
    rows_.emplace_back(std::vector<float>(row, row + width));
  }
}

void Rows::embed(int first, int count, std::vector<float>& out) const {
  const int width = decoder_->width();
  for (const auto& row : std::span(rows_).subspan(first, count)) {
    out.resize(out.size() + width);
    const std::span<float> target = std::span(out).last(width);
    if (const auto* token = std::get_if<TokenId>(&row)) {
      decoder_->embed(*token, target);
    } else {
      std::ranges::copy(std::get<std::vector<float>>(row), target.begin());
    }
  }
}

}  // namespace stillframe
