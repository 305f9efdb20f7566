#include "scheduler/page_pool.h"

#include <numeric>

#include "base/error.h"

namespace stillframe {

PagePool::PagePool(int pages) : pages_(pages), blank_(pages) {
  std::iota(blank_.rbegin(), blank_.rend(), 0);
}

int PagePool::take() {
  expect(available() > 0, "a page to take");
  if (blank_.empty()) {
    blank_.push_back(idle_.front());
    idle_.pop_front();
    by_key_.erase(*pages_[blank_.back()].key);
  }
  const int page = blank_.back();
  blank_.pop_back();
  pages_[page] = {.holders = 1};
  return page;
}

std::optional<int> PagePool::share(const Digest& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return std::nullopt;
  Page& page = pages_[found->second];
  if (page.holders++ == 0) idle_.erase(page.place_in_idle);
  return found->second;
}

void PagePool::release(int page, bool unlikely) {
  Page& entry = pages_[page];
  expect(entry.holders > 0, "a page that is held");
  if (--entry.holders > 0) return;
  if (entry.key) {
    entry.place_in_idle = idle_.insert(unlikely ? idle_.begin() : idle_.end(), page);
  } else {
    blank_.push_back(page);
  }
}

void PagePool::publish(int page, const Digest& key) {
  if (by_key_.emplace(key, page).second) pages_[page].key = key;
}

void PagePool::forget(const Digest& key) {
  const std::optional<int> page = share(key);
  if (!page) return;
  by_key_.erase(key);
  pages_[*page].key.reset();
  release(*page);
}

}  // namespace stillframe
