#include "checkpoint/hub/download.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/writable_file.h"
#include "checkpoint/hub/checksum.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::int64_t kStepBytes = 1 << 20;

std::optional<std::int64_t> size_of(const fs::path& path) {
  std::error_code missing;
  const auto size = static_cast<std::int64_t>(fs::file_size(path, missing));
  return missing ? std::nullopt : std::optional(size);
}

void report(const Download& download, std::int64_t done) {
  if (!download.on_progress) return;
  const std::int64_t total = download.remote.size;
  download.on_progress({Progress::Stage::kDownload, download.file, std::min(done, total), total});
}

/// An unfinished download. It is hashed as it grows, so that verifying it needs no second pass.
class PartialBlob {
 public:
  PartialBlob(const fs::path& path, const RemoteFile& remote)
      : path_(path), remote_(remote), output_(path), checksum_(remote.etag, remote.size) {
    const File earlier(path);
    std::string buffer(kStepBytes, '\0');
    while (const auto count = earlier.read(size_, std::as_writable_bytes(std::span(buffer)))) {
      checksum_.add({buffer.data(), count});
      size_ += static_cast<std::int64_t>(count);
    }
  }

  std::int64_t size() const { return size_; }

  void append(std::string_view bytes) {
    output_.write(size_, bytes);
    checksum_.add(bytes);
    size_ += std::ssize(bytes);
  }

  void clear() {
    fs::resize_file(path_, 0);
    checksum_ = Checksum(remote_.etag, remote_.size);
    size_ = 0;
  }

  /// Renames the file to `blob` if its size and hash are right.
  bool publish(const fs::path& blob) {
    if (size_ != remote_.size || !checksum_.matches()) return false;
    output_.sync();
    fs::rename(path_, blob);
    return true;
  }

 private:
  fs::path path_;
  RemoteFile remote_;
  WritableFile output_;
  Checksum checksum_;
  std::int64_t size_ = 0;
};

/// Fails now rather than after most of a long download.
void require_space(const Download& download, const fs::path& folder, std::int64_t needed) {
  std::error_code unknown;
  const fs::space_info disk = fs::space(folder, unknown);
  // Some network file systems report no size at all.
  if (unknown || disk.capacity == 0 || std::cmp_greater_equal(disk.available, needed)) return;
  fail("{}: {} needs {}, but {} has only {} free; make room, or set HF_HOME to another disk",
       download.model, download.file, format_bytes(needed), folder.string(),
       format_bytes(static_cast<std::int64_t>(disk.available)));
}

void receive_rest(const Download& download, HubClient& client, PartialBlob& partial) {
  const std::int64_t size = download.remote.size;
  report(download, partial.size());
  const BodySink sink = [&](std::int64_t position, std::string_view bytes) {
    if (position + std::ssize(bytes) > size) {
      fail("{}: the hub sent more than the {} bytes of {}", download.model, size, download.file);
    }
    if (position < partial.size()) partial.clear();
    partial.append(bytes);
    if (partial.size() == size || partial.size() / kStepBytes > position / kStepBytes) {
      report(download, partial.size());
    }
  };
  client.download(download.commit, download.file, partial.size(), size, sink);
}

void fetch_blob(const Download& download, HubClient& client, const fs::path& incomplete,
                const fs::path& blob) {
  PartialBlob partial(incomplete, download.remote);
  require_space(download, blob.parent_path(), download.remote.size - partial.size());
  // The part that an earlier run left may be damaged, by a power cut for example. So if a resumed
  // download fails its checksum, it is tried once more from the start.
  if (partial.size() > 0) {
    receive_rest(download, client, partial);
    if (partial.publish(blob)) return;
    partial.clear();
  }
  receive_rest(download, client, partial);
  if (partial.publish(blob)) return;
  fs::remove(incomplete);
  fail("{}: {} arrived damaged: it does not match its checksum; try again", download.model,
       download.file);
}

}  // namespace

fs::path download_to_cache(const Download& download, HubClient& client, const HubCache& cache) try {
  const std::string& etag = download.remote.etag;
  const fs::path blob = cache.blob_path(etag);
  const fs::path incomplete = cache.partial_blob_path(etag);

  // The lock file is reopened for each attempt, because its holder may delete it when it is done.
  std::optional<WritableFile> lock;
  bool waited = false;
  for (; !lock.emplace(cache.lock_path(etag)).try_lock(); waited = true) {
    report(download, cache.partial_blob_bytes(etag));
    std::this_thread::sleep_for(100ms);
  }
  std::optional<fs::path> path = cache.find_file(download.commit, download.file);
  if (!path && size_of(blob) != download.remote.size) {
    fetch_blob(download, client, incomplete, blob);
  } else {
    std::error_code ignored;
    // Another tool finished the blob, so our partial one is stale.
    fs::remove(incomplete, ignored);
    if (waited) report(download, download.remote.size);
  }
  return path ? *path : cache.add_file(download.commit, download.file, etag);
} catch (const fs::filesystem_error& error) {
  fail("{}: cannot save {} in {}: {}; HF_HOME chooses another place for the cache", download.model,
       download.file, cache.folder().string(), error.code().message());
}

}  // namespace stillframe
