#include "media/content_cache.h"

#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/lru_cache.h"
#include "media/video/index.h"

namespace stillframe {
namespace {

constexpr std::int64_t kDigestCacheBytes = kMebibyte;

template <class Element>
std::int64_t heap_bytes_of(const std::vector<Element>& elements) {
  return elements.capacity() * sizeof(Element);
}

std::int64_t heap_bytes_of(const VideoIndex* index) {
  if (index == nullptr) return 0;
  return sizeof(VideoIndex) + heap_bytes_of(index->packets) + heap_bytes_of(index->frames) +
         heap_bytes_of(index->edits) + index->icc_profile.size() +
         heap_bytes_of(index->alpha.get());
}

std::int64_t heap_bytes_of(const MediaInfo& info) {
  constexpr std::int64_t kWarningBytes = 512;
  return sizeof(MediaInfo) + heap_bytes_of(info.frame_times) + heap_bytes_of(info.index.get()) +
         info.warnings.size() * kWarningBytes;
}

MediaInfo with_name(MediaInfo info, const std::string& name) {
  for (Diagnostic& warning : info.warnings) warning.subject = name;
  return info;
}

}  // namespace

void add_content(Hasher& hasher, const ByteSource& source) {
  hasher.add(source.size());
  std::vector<std::byte> buffer(64 * kKibibyte);
  for (std::int64_t offset = 0; offset < source.size(); offset += std::ssize(buffer)) {
    hasher.add_bytes(std::span(buffer).first(source.read(offset, buffer)));
  }
}

// The caches are never destroyed, because a Python program's threads may use them while it exits.
// No lock is held during the work, so a request never waits for another that it cannot cancel.

Digest cached_digest(const ByteSource& source) {
  static auto* const cache = new LruCache<ContentId, Digest>(kDigestCacheBytes);
  const std::optional<ContentId> id = source.content_id();
  if (const auto found = id ? cache->find(*id) : std::nullopt) return *found;

  Hasher hasher;
  add_content(hasher.add_text("file"), source);
  const Digest digest = hasher.finish();
  if (id) cache->put(*id, digest, /*heap_bytes=*/0);
  return digest;
}

MediaInfo cached_probe(const ByteSource& source, Animation animation, std::optional<int> track) {
  using Key = std::tuple<ContentId, Animation, std::optional<int>>;
  static auto* const cache =
      new LruCache<Key, std::shared_ptr<const MediaInfo>>(kContentCacheBytes - kDigestCacheBytes);
  const std::optional<ContentId> id = source.content_id();
  if (!id) return probe(source, animation, track);
  const Key key{*id, animation, track};
  if (const auto found = cache->find(key)) return with_name(**found, source.name());

  MediaInfo info = probe(source, animation, track);
  const auto nameless = std::make_shared<const MediaInfo>(with_name(info, ""));
  cache->put(key, nameless, heap_bytes_of(*nameless));
  return info;
}

}  // namespace stillframe
