#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "base/digest.h"
#include "checkpoint/repository.h"

namespace stillframe {

/// Wraps a repository and records the size and modification time of each file that it returns. If
/// one of those files changes, later lookups fail, so that a model is never assembled from two
/// versions of a folder.
class TrackedRepository final : public Repository {
 public:
  explicit TrackedRepository(std::unique_ptr<const Repository> source)
      : source_(std::move(source)) {}

  const std::string& name() const override { return source_->name(); }
  std::optional<std::filesystem::path> find(const std::string& file) const override;
  std::filesystem::path get(const std::string& file) const override;
  bool contains(const std::string& file) const override { return source_->contains(file); }
  bool is_known_to_contain(const std::string& file) const override {
    return source_->is_known_to_contain(file);
  }
  std::string read_start(const std::string& file, std::int64_t bytes) const override {
    return source_->read_start(file, bytes);
  }
  std::vector<std::string> list() const override { return source_->list(); }
  std::optional<std::string> known_checksum(const std::string& file) const override {
    return source_->known_checksum(file);
  }
  void mark_whole() const override { source_->mark_whole(); }

  /// A digest that identifies the model: the names and contents of the weights and of every file
  /// returned so far. Weights on the hub contribute their ETag, and local weights are read in full.
  Digest fingerprint(const std::set<std::string>& weight_files) const;

  /// Where the files that it has returned are.
  std::vector<std::filesystem::path> paths() const;

 private:
  struct Version {
    std::filesystem::path path;
    std::uintmax_t size;
    std::filesystem::file_time_type modified;

    static Version of(const std::filesystem::path& path);
    bool operator==(const Version&) const = default;
  };

  void track(const std::string& file, const std::filesystem::path& path) const;
  std::vector<std::string> tracked_files() const;
  void require_unchanged() const;

  std::unique_ptr<const Repository> source_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Version> versions_;  // Keyed by the file's name in the repository.
};

}  // namespace stillframe
