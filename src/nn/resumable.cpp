#include "nn/resumable.h"

#include <algorithm>
#include <vector>

namespace stillframe::nn {
namespace {

/// A smaller block would spend more time on reading weights than on using them.
constexpr int kBlockRows = 64;

/// Awaiting this hands control back to the caller of `advance`, and yields the rows that it grants.
struct Pause {
  static bool await_ready() { return false; }
  void await_suspend(Resumable::Handle handle) {
    promise = &handle.promise();
    promise->pending = pending;
  }
  int await_resume() const { return promise->granted_rows; }

  PendingRows pending;
  Resumable::promise_type* promise = nullptr;
};

}  // namespace

PendingRows Resumable::pending() const {
  const promise_type& promise = handle_.promise();
  return promise.awaited ? promise.awaited->pending() : promise.pending;
}

int Resumable::advance(int rows) {
  promise_type& promise = handle_.promise();
  if (promise.awaited) {
    rows = promise.awaited->advance(rows);
    if (!promise.awaited->done()) return rows;
    promise.awaited = nullptr;
  } else {
    const int left = promise.pending.rows;
    const int block = std::max(rows - rows % kBlockRows, kBlockRows);
    promise.granted_rows = rows = left - block < kBlockRows ? left : block;
  }
  handle_.resume();
  return rows;
}

Tensor Resumable::finish() {
  while (!done()) advance(pending().rows);
  if (handle_.promise().failure) std::rethrow_exception(handle_.promise().failure);
  return std::move(handle_.promise().result);
}

Resumable in_row_blocks(Platform& platform, PendingRows stage,
                        std::function<Tensor(int first, int count)> compute) {
  std::vector<Tensor> blocks;
  for (int first = 0; first < stage.rows;) {
    const int count = co_await Pause{{stage.rows - first, stage.ops_per_row}};
    blocks.push_back(compute(first, count));
    first += count;
  }
  co_return blocks.size() == 1 ? blocks.front() : platform.concat_rows(blocks);
}

}  // namespace stillframe::nn
