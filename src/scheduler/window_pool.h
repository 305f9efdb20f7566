#pragma once

#include <span>
#include <vector>

#include "scheduler/page_pool.h"

namespace stillframe {

struct WindowLimits {
  int window;  ///< The keys that a token sees, its own included.
  int pages;
};

/// Allocates the pages of layers with a sliding window. A request gives each back as it leaves the
/// window, and it then stays in the prefix cache until it is evicted. The pool has room for the
/// window of every running request and for a step's tokens, so no request ever waits for it.
class WindowPool {
 public:
  /// The pages of one request.
  class Claim {
    friend class WindowPool;

    std::vector<int> pages_;  // Its page table. Entries before `first_held_` mean nothing.
    int first_held_ = 0;
  };

  /// The most that a request holds, beside the whole pages of its chunk.
  static int pages_for_a_request(int window, int page_size);

  WindowPool(WindowLimits limits, int page_size);

  /// Claims the window that ends after the pages with these keys, if all of it is cached.
  bool resume(Claim& claim, std::span<const Digest> keys);
  /// Takes pages for the tokens before `end`, and returns the page table.
  std::span<const int> plan(Claim& claim, int end);
  /// Records a chunk of tokens [first, end). Later requests are likely to resume after
  /// `shared_tokens`.
  void commit(Claim& claim, int first, int end, std::span<const Digest> keys, int shared_tokens);
  void release(Claim& claim);
  void forget(const Digest& key) { pool_.forget(key); }

 private:
  /// The first page that this token attends to.
  int first_page_for(int token) const;

  int window_;
  int page_size_;
  PagePool pool_;
};

}  // namespace stillframe
