#include "scheduler/window_pool.h"

#include <algorithm>
#include <ranges>

#include "base/numbers.h"

namespace stillframe {

int WindowPool::pages_for_a_request(int window, int page_size) {
  return ceil_div(window - 1, page_size) + 2;  // Both ends may lie inside a page.
}

WindowPool::WindowPool(WindowLimits limits, int page_size)
    : window_(limits.window), page_size_(page_size), pool_(limits.pages) {}

bool WindowPool::resume(Claim& claim, std::span<const Digest> keys) {
  const int first = first_page_for(static_cast<int>(keys.size()) * page_size_);
  const auto is_cached = [&](const Digest& key) { return pool_.has(key); };
  if (!std::ranges::all_of(keys.subspan(first), is_cached)) return false;
  claim.first_held_ = first;
  claim.pages_.assign(first, 0);
  for (const Digest& key : keys.subspan(first)) claim.pages_.push_back(*pool_.share(key));
  return true;
}

std::span<const int> WindowPool::plan(Claim& claim, int end) {
  while (std::ssize(claim.pages_) < ceil_div(end, page_size_)) claim.pages_.push_back(pool_.take());
  return claim.pages_;
}

void WindowPool::commit(Claim& claim, int first, int end, std::span<const Digest> keys,
                        int shared_tokens) {
  for (int i = first / page_size_; i < std::min<int>(end / page_size_, keys.size()); ++i) {
    pool_.publish(claim.pages_[i], keys[i]);
  }
  // A long prompt recycles its own early pages, and does not flush the windows of other prompts.
  const int first_likely = first_page_for(shared_tokens - window_ - page_size_);
  for (int& i = claim.first_held_; i < first_page_for(end); ++i) {
    pool_.release(claim.pages_[i], /*unlikely=*/i < first_likely);
  }
}

void WindowPool::release(Claim& claim) {
  for (const int page : std::span(claim.pages_).subspan(claim.first_held_) | std::views::reverse) {
    pool_.release(page);
  }
  claim = {};
}

int WindowPool::first_page_for(int token) const {
  return std::max(token - window_ + 1, 0) / page_size_;
}

}  // namespace stillframe
