#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <unordered_map>

#include "engine/prompt/encoded_item.h"

namespace stillframe {

struct EncoderCacheStats {
  std::int64_t bytes = 0;
  std::int64_t bytes_in_use = 0;
};

/// The encoder cache: the embeddings of images and videos, by key, within a number of bytes. One
/// that a request still holds is never evicted, since that would free nothing. Nobody ever waits
/// for room: what does not fit is just not kept. Any thread may use it.
class EncoderCache {
 public:
  using Item = std::shared_ptr<const EncodedItem>;

  explicit EncoderCache(std::int64_t capacity) : capacity_(capacity) {}

  /// Null on a miss.
  Item find(const Digest& key);

  /// Calls `encode` on a miss, unless another thread is already encoding that key. Then it waits
  /// for that result, and takes over if there is none. Throws `Cancelled` if it is stopped.
  ///
  /// `reserved_bytes` are set aside before `encode` is called. If they cannot be, it returns null.
  Item find_or_encode(const Digest& key, std::int64_t reserved_bytes, const std::stop_token& stop,
                      const std::function<EncodedItem()>& encode);

  EncoderCacheStats stats() const;

 private:
  struct Attempt {
    bool has_ended = false;
    Item result{};
  };

  Item find_locked(const Digest& key);
  void end_attempt(const Digest& key, std::int64_t reserved_bytes, const Item& result);
  /// Evicts items until `bytes` more would fit, unless that cannot be done.
  bool make_room(std::int64_t bytes);
  std::int64_t bytes_in_use() const;

  const std::int64_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable_any attempt_ended_;
  std::list<Item> items_;  // The least recently used first.
  std::unordered_map<Digest, std::list<Item>::iterator, Digest::Hash> by_key_;
  std::unordered_map<Digest, std::shared_ptr<Attempt>, Digest::Hash> attempts_;
  std::int64_t bytes_ = 0;  // With what is reserved.
  std::int64_t reserved_bytes_ = 0;
};

}  // namespace stillframe
