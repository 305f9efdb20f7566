#include "media/source/verified_file.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/lru_cache.h"
#include "base/os/file_version.h"
#include "media/source/block_checksums.h"

namespace stillframe {
namespace {

/// The checksums that all readers of this version of a file share.
std::shared_ptr<BlockChecksums> shared_checksums(const FileVersion& version) {
  // The cache is never destroyed, because a Python program's threads may use it while it exits.
  static auto* const cache =
      new LruCache<FileVersion, std::shared_ptr<BlockChecksums>>(kChecksumCacheBytes);
  if (const auto found = cache->find(version); found && !(*found)->has_changed()) return *found;
  auto checksums = std::make_shared<BlockChecksums>(version.size);
  cache->put(version, checksums, checksums->memory_bytes());
  return checksums;
}

class VerifiedFile final : public ByteSource {
 public:
  VerifiedFile(std::unique_ptr<const File> file, std::string name)
      : file_(std::move(file)),
        name_(std::move(name)),
        last_seen_(version_of(file_->descriptor())),
        is_shared_(last_seen_.size == size() && is_stable_version(file_->descriptor(), last_seen_)),
        checksums_(is_shared_ ? shared_checksums(last_seen_)
                              : std::make_shared<BlockChecksums>(size())) {}

  std::string name() const override { return name_; }
  std::int64_t size() const override { return file_->size(); }
  std::optional<ContentId> content_id() const override {
    return is_shared_ ? std::optional(checksums_->id()) : std::nullopt;
  }

  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    const std::int64_t block_bytes = checksums_->block_bytes();
    const std::scoped_lock lock(mutex_);
    std::size_t done = 0;
    while (done < out.size() && offset < size()) {
      const std::span rest = block(offset / block_bytes).subspan(offset % block_bytes);
      const std::size_t count = std::min(rest.size(), out.size() - done);
      std::ranges::copy(rest.first(count), &out[done]);
      done += count;
      offset += count;
    }
    return done;
  }

 private:
  std::span<const std::byte> block(std::int64_t index) const {
    if (index == buffered_index_) return buffer_;
    // A block's first read has no checksum to be compared with, so it could come from a rewritten
    // file unnoticed. After any write, two blocks that were read before are therefore checked
    // again. They still match if the file has only grown.
    if (const FileVersion version = version_of(file_->descriptor()); version != last_seen_) {
      if (buffered_index_) load(*buffered_index_);
      load(0);
      last_seen_ = version;
    }
    load(index);
    return buffer_;
  }

  void load(std::int64_t index) const {
    const std::int64_t start = index * checksums_->block_bytes();
    buffered_index_.reset();
    buffer_.resize(std::min(checksums_->block_bytes(), size() - start));
    if (!checksums_->verify(index, std::span(buffer_).first(file_->read(start, buffer_)))) {
      fail("{}: was rewritten while it was being read; try again", name_);
    }
    buffered_index_ = index;
  }

  std::unique_ptr<const File> file_;
  std::string name_;
  mutable FileVersion last_seen_;
  bool is_shared_;  ///< Whether other readers of the file use the same checksums.
  std::shared_ptr<BlockChecksums> checksums_;

  mutable std::mutex mutex_;
  mutable std::vector<std::byte> buffer_;
  mutable std::optional<std::int64_t> buffered_index_;
};

}  // namespace

std::shared_ptr<const ByteSource> verified_file(std::unique_ptr<const File> file,
                                                std::string name) {
  return std::make_shared<VerifiedFile>(std::move(file), std::move(name));
}

}  // namespace stillframe
