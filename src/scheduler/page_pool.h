#pragma once

#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/digest.h"

namespace stillframe {

/// Keeps count of who holds each page of keys and values. It is also the prefix cache: a full page
/// can be found by its key, and stays after its last holder until its place is needed.
class PagePool {
 public:
  explicit PagePool(int pages);

  /// The pages that nobody holds, cached or not.
  int available() const { return static_cast<int>(blank_.size() + idle_.size()); }
  int holders(int page) const { return pages_[page].holders; }
  bool has(const Digest& key) const { return by_key_.contains(key); }

  /// A page to write to. A cached one is given up only if no other is left, the longest idle first.
  int take();
  /// The page with this key, for one more holder.
  std::optional<int> share(const Digest& key);
  void release(int page);

  /// Makes a full page findable, unless another already has that key.
  void publish(int page, const Digest& key);

 private:
  struct Page {
    int holders = 0;
    std::optional<Digest> key{};
    std::list<int>::iterator place_in_idle{};
  };

  std::vector<Page> pages_;
  std::vector<int> blank_;  // Taken from the back, so that untouched memory stays untouched.
  std::list<int> idle_;     // Cached, with no holder.
  std::unordered_map<Digest, int, Digest::Hash> by_key_;
};

}  // namespace stillframe
