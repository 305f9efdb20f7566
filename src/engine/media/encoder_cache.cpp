#include "engine/media/encoder_cache.h"

#include "base/cancellation.h"

namespace stillframe {
namespace {

/// An item that only the cache holds can gain a holder only under the cache's lock.
bool is_in_use(const EncoderCache::Item& item) { return item.use_count() > 1; }

}  // namespace

EncoderCache::Item EncoderCache::find(const Digest& key) {
  const std::scoped_lock lock(mutex_);
  return find_locked(key);
}

EncoderCache::Item EncoderCache::find_locked(const Digest& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  items_.splice(items_.end(), items_, found->second);
  return items_.back();
}

EncoderCache::Item EncoderCache::find_or_encode(const Digest& key, std::int64_t reserved_bytes,
                                                const std::stop_token& stop,
                                                const std::function<EncodedItem()>& encode) {
  for (std::unique_lock lock(mutex_);;) {
    if (Item item = find_locked(key)) return item;
    const auto entry = attempts_.find(key);
    if (entry == attempts_.end()) {
      if (!make_room(reserved_bytes)) return nullptr;
      attempts_.emplace(key, std::make_shared<Attempt>());
      bytes_ += reserved_bytes;
      reserved_bytes_ += reserved_bytes;
      break;
    }
    const std::shared_ptr<Attempt> attempt = entry->second;
    if (!attempt_ended_.wait(lock, stop, [&] { return attempt->has_ended; })) throw Cancelled();
    // A caller that needs room in the cache has no memory of its own for an item that was not kept.
    if (attempt->result && reserved_bytes == 0) return attempt->result;
  }
  Item item;
  try {
    item = std::make_shared<const EncodedItem>(encode());
  } catch (...) {
    end_attempt(key, reserved_bytes, nullptr);
    throw;
  }
  end_attempt(key, reserved_bytes, item);
  return item;
}

void EncoderCache::end_attempt(const Digest& key, std::int64_t reserved_bytes, const Item& result) {
  const std::scoped_lock lock(mutex_);
  *attempts_.extract(key).mapped() = {.has_ended = true, .result = result};
  attempt_ended_.notify_all();
  bytes_ -= reserved_bytes;
  reserved_bytes_ -= reserved_bytes;
  if (!result || !make_room(result->bytes())) return;
  bytes_ += result->bytes();
  by_key_[key] = items_.insert(items_.end(), result);
}

bool EncoderCache::make_room(std::int64_t bytes) {
  const std::int64_t room = capacity_ - bytes;
  if (bytes_ > room && bytes_in_use() > room) return false;
  for (auto other = items_.begin(); bytes_ > room;) {
    if (is_in_use(*other)) {
      ++other;
      continue;
    }
    bytes_ -= (*other)->bytes();
    by_key_.erase((*other)->key);
    other = items_.erase(other);
  }
  return true;
}

std::int64_t EncoderCache::bytes_in_use() const {
  std::int64_t bytes = reserved_bytes_;
  for (const Item& item : items_) bytes += is_in_use(item) ? item->bytes() : 0;
  return bytes;
}

EncoderCacheStats EncoderCache::stats() const {
  const std::scoped_lock lock(mutex_);
  return {bytes_, bytes_in_use()};
}

}  // namespace stillframe
