#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "base/digest.h"
#include "stillframe/media.h"

namespace stillframe {

/// A uuid names media only among the requests that have one cache salt.
inline Digest scoped_uuid(std::string_view uuid, std::string_view salt) {
  return Hasher().add_text(uuid).add_text(salt).finish();
}

/// Maps the most recent media uuids to the content that was sent with them. The caches are keyed by
/// content alone, so a wrong uuid can never change the answer to a request that brings its own
/// media.
class MediaNames {
 public:
  struct Content {
    Digest digest;
    MediaKind kind;
  };

  void remember(std::string_view uuid, std::string_view salt, Content content) {
    constexpr std::size_t kMostNames = 16384;
    const Digest key = scoped_uuid(uuid, salt);
    const std::scoped_lock lock(mutex_);
    if (contents_.insert_or_assign(key, content).second) order_.push_back(key);
    if (order_.size() <= kMostNames) return;
    contents_.erase(order_.front());
    order_.pop_front();
  }

  void forget(std::string_view uuid, std::string_view salt) {
    const Digest key = scoped_uuid(uuid, salt);
    const std::scoped_lock lock(mutex_);
    if (const auto found = contents_.find(key); found != contents_.end()) found->second.reset();
  }

  std::optional<Content> find(std::string_view uuid, std::string_view salt) const {
    const Digest key = scoped_uuid(uuid, salt);
    const std::scoped_lock lock(mutex_);
    const auto found = contents_.find(key);
    return found == contents_.end() ? std::nullopt : found->second;
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<Digest, std::optional<Content>, Digest::Hash> contents_;
  std::deque<Digest> order_;  // The keys of `contents_`, oldest first.
};

}  // namespace stillframe
