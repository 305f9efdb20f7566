#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace stillframe {

/// One model's folder in the Hugging Face cache, in the layout that huggingface_hub uses:
///
///     .locks/models--owner--name/<etag>.lock
///     models--owner--name/
///       blobs/<etag>                 a file's content
///       snapshots/<commit>/<file>    a relative symlink to its blob
///       refs/<revision>              the commit that a branch or tag last resolved to
///       .no_exist/<commit>/<file>    an empty marker: the commit has no such file
///       .not_served/<commit>/<file>  our own marker: a mirror answered 404 for the file
///       trees/<commit>.json          the commit's file list, which only huggingface_hub writes
///
/// Refs and markers only save requests, so a failure to write one is ignored: the cache may be
/// read-only. Callers must validate every name first (see checkpoint/names.h).
class HubCache {
 public:
  HubCache(const std::filesystem::path& root, const std::string& model);

  /// The commit that `revision` last resolved to, if it has a snapshot here.
  std::optional<std::string> find_commit(const std::string& revision) const;
  void save_ref(const std::string& revision, const std::string& commit) const;

  std::optional<std::filesystem::path> find_file(const std::string& commit,
                                                 const std::string& file) const;
  /// The ETag of a cached file, read from its symlink. nullopt if it is not a link to a blob.
  std::optional<std::string> find_etag(const std::string& commit, const std::string& file) const;
  /// Links `file` in the snapshot to a complete blob. The caller holds the blob's lock.
  std::filesystem::path add_file(const std::string& commit, const std::string& file,
                                 const std::string& etag) const;

  /// Whether the commit has this file on the hub, or nullopt if the cache cannot tell.
  std::optional<bool> exists_on_hub(const std::string& commit, const std::string& file) const;
  void mark_absent(const std::string& commit, const std::string& file) const;

  bool was_not_served(const std::string& commit, const std::string& file) const;
  void mark_not_served(const std::string& commit, const std::string& file) const;

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path blob_path(const std::string& etag) const;
  /// Where our unfinished download of a blob is kept.
  std::filesystem::path partial_blob_path(const std::string& etag) const;
  /// The size of the largest unfinished download of this blob, by any tool. For showing progress.
  std::int64_t partial_blob_bytes(const std::string& etag) const;
  std::filesystem::path lock_path(const std::string& etag) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace stillframe
