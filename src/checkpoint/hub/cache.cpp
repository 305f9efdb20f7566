#include "checkpoint/hub/cache.h"

#include <algorithm>
#include <fstream>
#include <random>

#include "base/error.h"
#include "checkpoint/config.h"
#include "checkpoint/names.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

std::string folder_name(std::string model) {
  if (const auto slash = model.find('/'); slash != std::string::npos) model.replace(slash, 1, "--");
  return "models--" + model;
}

/// A temporary name to write to and then rename to `path`, so that the file appears atomically.
fs::path temporary_path(const fs::path& path) {
  return fmt::format("{}.{:08x}.tmp", path.string(), std::random_device{}());
}

void write_if_possible(const fs::path& path, std::string_view content) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const fs::path temporary = temporary_path(path);
  if (std::ofstream(temporary) << content << std::flush) fs::rename(temporary, path, ignored);
  fs::remove(temporary, ignored);
}

}  // namespace

HubCache::HubCache(const fs::path& root, const std::string& model)
    : folder_(root / folder_name(model)) {}

std::optional<std::string> HubCache::find_commit(const std::string& revision) const {
  std::string commit = revision;
  if (!is_commit(revision)) std::ifstream(folder_ / "refs" / revision) >> commit;
  std::error_code ignored;
  if (is_commit(commit) && fs::exists(folder_ / "snapshots" / commit, ignored)) return commit;
  return std::nullopt;
}

void HubCache::save_ref(const std::string& revision, const std::string& commit) const {
  if (!is_commit(revision)) write_if_possible(folder_ / "refs" / revision, commit);
}

std::optional<fs::path> HubCache::find_file(const std::string& commit,
                                            const std::string& file) const {
  const fs::path path = folder_ / "snapshots" / commit / file;
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? std::optional(path) : std::nullopt;
}

std::optional<std::string> HubCache::find_etag(const std::string& commit,
                                               const std::string& file) const {
  const fs::path link = folder_ / "snapshots" / commit / file;
  std::error_code not_a_link;
  const fs::path target = fs::read_symlink(link, not_a_link);
  if (target.parent_path().filename() != "blobs") return std::nullopt;
  return target.filename().string();
}

fs::path HubCache::add_file(const std::string& commit, const std::string& file,
                            const std::string& etag) const {
  fs::path path = folder_ / "snapshots" / commit / file;
  fs::create_directories(path.parent_path());
  const fs::path temporary = temporary_path(path);
  fs::create_symlink(blob_path(etag).lexically_relative(path.parent_path()), temporary);
  fs::rename(temporary, path);
  return path;
}

std::optional<bool> HubCache::exists_on_hub(const std::string& commit,
                                            const std::string& file) const {
  std::error_code ignored;
  // A dangling link means that the file exists, and that its blob was deleted to free space.
  if (fs::is_symlink(folder_ / "snapshots" / commit / file, ignored)) return true;
  if (fs::is_regular_file(folder_ / ".no_exist" / commit / file, ignored)) return false;
  try {
    const Config tree = Config::load(folder_ / "trees" / (commit + ".json"));
    if (tree.get<int>("format_version") != 1) return std::nullopt;
    return tree.section("files").contains(file);
  } catch (const Error&) {
    return std::nullopt;  // The file list is missing or damaged.
  }
}

void HubCache::mark_absent(const std::string& commit, const std::string& file) const {
  write_if_possible(folder_ / ".no_exist" / commit / file, "");
}

bool HubCache::was_not_served(const std::string& commit, const std::string& file) const {
  std::error_code ignored;
  return fs::is_regular_file(folder_ / ".not_served" / commit / file, ignored);
}

void HubCache::mark_not_served(const std::string& commit, const std::string& file) const {
  write_if_possible(folder_ / ".not_served" / commit / file, "");
}

fs::path HubCache::blob_path(const std::string& etag) const { return folder_ / "blobs" / etag; }

// We use a name of our own because older releases of huggingface_hub append to <etag>.incomplete
// and publish it unverified, and the lock does not exclude them on every file system. The suffix
// still lets their clean-up tools remove our file.
fs::path HubCache::partial_blob_path(const std::string& etag) const {
  return blob_path(etag + ".stillframe.incomplete");
}

std::int64_t HubCache::partial_blob_bytes(const std::string& etag) const {
  std::int64_t longest = 0;
  std::error_code gone;
  for (const fs::path& path : fs::directory_iterator(folder_ / "blobs", gone)) {
    if (!path.filename().string().starts_with(etag + '.')) continue;
    const auto bytes = static_cast<std::int64_t>(fs::file_size(path, gone));
    if (!gone) longest = std::max(longest, bytes);
  }
  return longest;
}

fs::path HubCache::lock_path(const std::string& etag) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (etag + ".lock");
}

}  // namespace stillframe
