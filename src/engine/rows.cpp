#include "engine/rows.h"

#include <algorithm>

namespace stillframe {

void Rows::append_to(const Decoder& decoder, int first, int count, std::vector<float>& values,
                     std::vector<nn::Position>& positions) const {
  const std::size_t width = decoder.row_width();
  for (const PlacedRow& row : std::span(placement_.rows).subspan(first, count)) {
    positions.push_back(row.position);
    values.resize(values.size() + width);
    const std::span<float> target = std::span(values).last(width);
    if (const auto* media = std::get_if<MediaToken>(&row.content)) {
      std::copy_n(&embeddings_[media->item][media->rank * width], width, target.begin());
    } else {
      decoder.embed(std::get<TokenId>(row.content), target);
    }
  }
}

}  // namespace stillframe
