#pragma once

#include <cstdint>
#include <iterator>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

namespace stillframe {

/// A thread-safe map that evicts its least recently used entries to stay within a size in bytes.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(std::int64_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  std::optional<Value> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = positions_.find(key);
    if (found == positions_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  /// Replaces any entry with this key. `heap_bytes` is the memory that `value` points to. A value
  /// that is larger than the whole cache is not stored, and evicts nothing else.
  void put(const Key& key, Value value, std::int64_t heap_bytes) {
    constexpr std::int64_t kNodeOverhead = 128;  // Pointers of the list, the map and the allocator.
    const std::int64_t bytes = heap_bytes + sizeof(Entry) + sizeof(Key) + kNodeOverhead;
    const std::scoped_lock lock(mutex_);
    if (const auto found = positions_.find(key); found != positions_.end()) erase(found->second);
    if (bytes > capacity_bytes_) return;
    while (used_bytes_ + bytes > capacity_bytes_) erase(std::prev(entries_.end()));
    entries_.push_front({key, std::move(value), bytes});
    used_bytes_ += bytes;
    positions_.emplace(key, entries_.begin());
  }

 private:
  struct Entry {
    Key key;
    Value value;
    std::int64_t bytes;
  };
  using Position = typename std::list<Entry>::iterator;

  void erase(Position entry) {
    used_bytes_ -= entry->bytes;
    positions_.erase(entry->key);
    entries_.erase(entry);
  }

  std::int64_t capacity_bytes_;
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The most recently used comes first.
  std::map<Key, Position> positions_;
  std::int64_t used_bytes_ = 0;
};

}  // namespace stillframe
