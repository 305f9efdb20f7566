#pragma once

#include <algorithm>
#include <list>
#include <span>
#include <vector>

namespace stillframe::cuda {

/// What was made from the last few lists of numbers. Every layer of a step passes the same slots,
/// pages and ranges, and comparing them costs far less than sending them again.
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
  // A vision encoder has two masks, and the decoder's steps run between its layers.
  static constexpr std::size_t kCapacity = 4;

  struct Entry {
    std::vector<int> key;
    Value value;
  };
  std::list<Entry> entries_;  // The latest to be used comes first.
};

}  // namespace stillframe::cuda
