#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace stillframe {

/// One model's part of the cache that is shared with the Python tools:
///
///     .locks/models--owner--name/<etag>.lock
///     models--owner--name/
///       blobs/<etag>                 a file's content
///       snapshots/<commit>/<file>    a relative link to its blob
///       refs/<revision>              the commit that a branch or tag last stood for
///       .no_exist/<commit>/<file>    an empty mark: the commit has no such file
///       .not_served/<commit>/<file>  the same, on a mirror's word; the Python tools ignore it
///       trees/<commit>.json          all of the commit's files; only the Python tools write it
///
/// Refs and marks only save requests, so failing to write one is no error: a cache may be
/// read-only. Callers check every name first.
class HubCache {
 public:
  HubCache(const std::filesystem::path& root, const std::string& model);

  /// The commit that `revision` last stood for, if any of its files are here.
  std::optional<std::string> find_commit(const std::string& revision) const;
  void save_ref(const std::string& revision, const std::string& commit) const;

  std::optional<std::filesystem::path> find_file(const std::string& commit,
                                                 const std::string& file) const;
  /// The name of the blob that a cached file links to. Nothing if the file is not such a link.
  std::optional<std::string> find_etag(const std::string& commit, const std::string& file) const;
  /// Makes a whole blob the content of `file`. The caller holds the blob's lock.
  std::filesystem::path add_file(const std::string& commit, const std::string& file,
                                 const std::string& etag) const;

  /// Whether the commit has this file on the hub; nothing if the cache cannot tell.
  std::optional<bool> exists_on_hub(const std::string& commit, const std::string& file) const;
  void mark_absent(const std::string& commit, const std::string& file) const;

  bool was_not_served(const std::string& commit, const std::string& file) const;
  void mark_not_served(const std::string& commit, const std::string& file) const;

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path blob_path(const std::string& etag) const;
  /// Where we keep the start of a blob.
  std::filesystem::path partial_blob_path(const std::string& etag) const;
  /// The size of the longest start of this blob that any tool has saved.
  std::int64_t partial_blob_bytes(const std::string& etag) const;
  std::filesystem::path lock_path(const std::string& etag) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace stillframe
