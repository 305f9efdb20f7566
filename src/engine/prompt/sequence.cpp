#include "engine/prompt/sequence.h"

#include <algorithm>

namespace stillframe {

void check_vocabulary(std::span<const TokenId> ids, int vocabulary) {
  for (const TokenId id : ids) {
    if (id >= 0 && id < vocabulary) continue;
    fail("the prompt's token {} is outside the model's vocabulary of {}", id, vocabulary);
  }
}

Sequence::Sequence(Placement prompt, std::vector<SequenceMedia> media, std::optional<Digest> salt)
    : placement_(std::move(prompt)), media_(std::move(media)), salt_(salt) {
  while (key_next_page()) {
  }
}

std::vector<TokenId> Sequence::token_ids() const {
  std::vector<TokenId> ids;
  for (const PlacedToken& token : tokens()) {
    if (const auto* id = std::get_if<TokenId>(&token.content)) ids.push_back(*id);
  }
  return ids;
}

std::optional<Digest> Sequence::append(TokenId token) {
  placement_.add_next(token);
  return key_next_page();
}

bool Sequence::is_streamed() const {
  return std::ranges::any_of(
      media_, [](const SequenceMedia& item) { return item.embeddings->is_streamed(); });
}

int Sequence::count_ready() {
  for (; ready_ < size(); ++ready_) {
    const auto* media = std::get_if<MediaToken>(&tokens()[ready_].content);
    if (media && !embeddings(media->item).is_ready(media->rank)) break;
  }
  return ready_;
}

void Sequence::release_before(int tokens) {
  for (; released_ < tokens; ++released_) {
    if (const auto* media = std::get_if<MediaToken>(&placement_.tokens[released_].content)) {
      media_[media->item].embeddings->release_before(media->rank + 1);
    }
  }
}

std::optional<Digest> Sequence::key_next_page() {
  const std::size_t first = page_keys_.size() * kPageSize;
  if (!salt_ || first + kPageSize > tokens().size()) return std::nullopt;
  Hasher hasher;
  hasher.add(page_keys_.empty() ? *salt_ : page_keys_.back());
  for (const PlacedToken& token : tokens().subspan(first, kPageSize)) {
    hasher.add(token.position).add(token.content.index());
    if (const auto* media = std::get_if<MediaToken>(&token.content)) {
      hasher.add(media_[media->item].key).add(media->index);
    } else {
      hasher.add(std::get<TokenId>(token.content));
    }
  }
  return page_keys_.emplace_back(hasher.finish());
}

}  // namespace stillframe
