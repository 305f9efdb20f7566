#include "checkpoint/tracked_repository.h"

#include "base/error.h"
#include "base/file.h"
#include "base/numbers.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

/// In hexadecimal, so that it equals the hub's ETag for the same large file.
std::string sha256_of(const fs::path& path) {
  const File file(path);
  Hasher hasher;
  std::vector<std::byte> buffer(kMebibyte);
  std::int64_t offset = 0;
  while (const std::size_t count = file.read(offset, buffer)) {
    hasher.add_bytes(std::span(buffer).first(count));
    offset += static_cast<std::int64_t>(count);
  }
  return hasher.finish().hex();
}

}  // namespace

TrackedRepository::Version TrackedRepository::Version::of(const fs::path& path) {
  std::error_code gone;  // If the file is gone, both calls return values that no real file has.
  return {path, fs::file_size(path, gone), fs::last_write_time(path, gone)};
}

std::optional<fs::path> TrackedRepository::find(const std::string& file) const {
  std::optional<fs::path> path = source_->find(file);
  if (path) track(file, *path);
  return path;
}

fs::path TrackedRepository::get(const std::string& file) const {
  fs::path path = source_->get(file);
  track(file, path);
  return path;
}

Digest TrackedRepository::fingerprint(const std::set<std::string>& weight_files) const {
  std::map<std::string, std::string> checksums;
  for (const std::string& file : weight_files) {
    const std::optional<std::string> known = known_checksum(file);
    checksums[file] = known ? *known : sha256_of(get(file));
  }
  // Small files are hashed even if they have an ETag, because people edit them inside the cache.
  for (const std::string& file : tracked_files()) {
    if (!checksums.contains(file)) checksums[file] = sha256_of(get(file));
  }
  require_unchanged();

  Hasher hasher;
  for (const auto& [file, checksum] : checksums) hasher.add_text(file).add_text(checksum);
  return hasher.finish();
}

std::vector<fs::path> TrackedRepository::paths() const {
  const std::scoped_lock lock(mutex_);
  std::vector<fs::path> paths;
  paths.reserve(versions_.size());
  for (const auto& [file, version] : versions_) paths.push_back(version.path);
  return paths;
}

void TrackedRepository::track(const std::string& file, const fs::path& path) const {
  require_unchanged();
  const std::scoped_lock lock(mutex_);
  versions_.try_emplace(file, Version::of(path));
}

std::vector<std::string> TrackedRepository::tracked_files() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> files;
  files.reserve(versions_.size());
  for (const auto& [file, version] : versions_) files.push_back(file);
  return files;
}

void TrackedRepository::require_unchanged() const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [file, version] : versions_) {
    if (Version::of(version.path) == version) continue;
    fail("{}: changed while the model was being loaded; try again", version.path.string());
  }
}

}  // namespace stillframe
