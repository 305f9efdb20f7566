#pragma once

#include <algorithm>
#include <list>
#include <span>
#include <vector>

namespace stillframe::cuda {

/// A small LRU cache whose keys are lists of integers. Every layer of a step passes the same slots,
/// page tables and masks, and comparing them costs far less than copying them to the card again.
template <class Value>
class Recent {
 public:
  /// The result lasts until the next call.
  const Value& find_or_make(std::span<const int> key, auto make) {
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return std::ranges::equal(entry.key, key); });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      if (entries_.size() == kCapacity) entries_.pop_back();
      entries_.push_front({{key.begin(), key.end()}, make()});
    }
    return entries_.front().value;
  }

 private:
  // A vision encoder has up to two masks, and decoder steps run between its layers.
  static constexpr std::size_t kCapacity = 4;

  struct Entry {
    std::vector<int> key;
    Value value;
  };
  std::list<Entry> entries_;  // The latest to be used comes first.
};

}  // namespace stillframe::cuda
