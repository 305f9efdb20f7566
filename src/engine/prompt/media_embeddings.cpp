#include "engine/prompt/media_embeddings.h"

namespace stillframe {

void MediaEmbeddings::add(int first, Tensor block) {
  expect(first >= end_, "embeddings in order");
  end_ = first + block.rows();
  if (end_ > released_) blocks_.push_back({first, std::move(block)});
}

void MediaEmbeddings::append_views(int first, int count, std::vector<Tensor>& views) const {
  const int end = first + count;
  for (auto block = std::ranges::upper_bound(blocks_, first, {}, &Block::end); first < end;
       ++block) {
    expect(block != blocks_.end() && block->first <= first, "an embedding for each media token");
    const int rows = std::min(end, block->end()) - first;
    views.push_back(block->embeddings.slice_rows(first - block->first, rows));
    first += rows;
  }
}

void MediaEmbeddings::release_before(int token) {
  if (!is_streamed_) return;
  released_ = token;
  while (!blocks_.empty() && blocks_.front().end() <= token) blocks_.pop_front();
}

}  // namespace stillframe
