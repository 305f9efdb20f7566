#include "engine/prompt/rows.h"

#include <algorithm>

namespace stillframe {

Rows::Rows(Placement prompt, std::vector<std::shared_ptr<const EncodedItem>> items,
           std::optional<Digest> salt)
    : placement_(std::move(prompt)), items_(std::move(items)), salt_(salt) {
  while (key_next_page()) {
  }
}

std::vector<TokenId> Rows::tokens() const {
  std::vector<TokenId> tokens;
  for (const PlacedRow& row : placement_.rows) {
    if (const auto* token = std::get_if<TokenId>(&row.content)) tokens.push_back(*token);
  }
  return tokens;
}

std::optional<Digest> Rows::add_token(TokenId token) {
  placement_.add_next(token);
  return key_next_page();
}

std::optional<Digest> Rows::key_next_page() {
  const std::size_t first = page_keys_.size() * kPageSize;
  if (!salt_ || first + kPageSize > placement_.rows.size()) return std::nullopt;
  Hasher hasher;
  hasher.add(page_keys_.empty() ? *salt_ : page_keys_.back());
  for (const PlacedRow& row : std::span(placement_.rows).subspan(first, kPageSize)) {
    hasher.add(row.position).add(row.content.index());
    if (const auto* media = std::get_if<MediaToken>(&row.content)) {
      const EncodedItem& item = *items_[media->item];
      hasher.add(item.key).add(item.kept.indices[media->rank]);
    } else {
      hasher.add(std::get<TokenId>(row.content));
    }
  }
  return page_keys_.emplace_back(hasher.finish());
}

void Rows::append_to(const Decoder& decoder, int first, int count, std::vector<float>& values,
                     std::vector<nn::Position>& positions) const {
  const std::size_t width = decoder.row_width();
  for (const PlacedRow& row : std::span(placement_.rows).subspan(first, count)) {
    positions.push_back(row.position);
    values.resize(values.size() + width);
    const std::span<float> target = std::span(values).last(width);
    if (const auto* media = std::get_if<MediaToken>(&row.content)) {
      std::copy_n(&items_[media->item]->kept.embeddings[media->rank * width], width,
                  target.begin());
    } else {
      decoder.embed(std::get<TokenId>(row.content), target);
    }
  }
}

}  // namespace stillframe
