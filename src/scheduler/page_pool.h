#pragma once

#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/digest.h"

namespace stillframe {

/// The allocator of the paged KV cache (vLLM's block pool), which counts each page's holders. It is
/// also the prefix cache: a full page can be found by its key, and outlives its last holder until
/// it is evicted.
class PagePool {
 public:
  explicit PagePool(int pages);

  /// The pages that nobody holds, cached or not.
  int available() const { return static_cast<int>(blank_.size() + idle_.size()); }
  int holders(int page) const { return pages_[page].holders; }
  bool has(const Digest& key) const { return by_key_.contains(key); }

  /// A page to write to. If no blank one is left, it evicts the least recently used.
  int take();
  /// Adds a holder to the page with this key, if there is one.
  std::optional<int> share(const Digest& key);
  /// A cached page that is `unlikely` to be wanted again is the next to be evicted.
  void release(int page, bool unlikely = false);

  /// Makes a full page findable, unless another already has that key.
  void publish(int page, const Digest& key);
  /// Evicts the page with this key now, or once it is released, if there is one.
  void forget(const Digest& key);

 private:
  struct Page {
    int holders = 0;
    std::optional<Digest> key{};
    std::list<int>::iterator place_in_idle{};
  };

  std::vector<Page> pages_;
  std::vector<int> blank_;  // A stack, so that pages which already take up RAM are used first.
  std::list<int> idle_;     // Cached, with no holder.
  std::unordered_map<Digest, int, Digest::Hash> by_key_;
};

}  // namespace stillframe
