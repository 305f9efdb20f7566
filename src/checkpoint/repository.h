#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stillframe/progress.h"

namespace stillframe {

/// The files of one model, in a local folder or on the Hugging Face hub.
class Repository {
 public:
  virtual ~Repository() = default;

  /// The model as the user named it.
  virtual const std::string& name() const = 0;

  /// The file's local path, after downloading it if necessary, or nullopt if the model has no such
  /// file. A temporary failure of the hub is an error. An uncached file is assumed to be absent
  /// only when the hub cannot be reached at all.
  virtual std::optional<std::filesystem::path> find(const std::string& file) const = 0;

  /// Like `find`, but fails if the file is absent.
  virtual std::filesystem::path get(const std::string& file) const;

  /// Whether `find` would return a path. Downloads nothing.
  virtual bool contains(const std::string& file) const { return find(file).has_value(); }

  /// Like `contains`, for a file that few models have. If the model is cached and the hub is not
  /// answering, the file is assumed absent, so that an outage cannot stop a model that ran before.
  virtual bool is_known_to_contain(const std::string& file) const { return contains(file); }

  /// The file's first bytes, or all of a shorter file. It downloads no more than that.
  virtual std::string read_start(const std::string& file, std::int64_t bytes) const;

  /// The model's files, with those in its subfolders.
  virtual std::vector<std::string> list() const { return {}; }

  /// A checksum of the file, if one is known without reading or downloading it. This is the hub's
  /// ETag, which for weights is their SHA-256 in hexadecimal.
  virtual std::optional<std::string> known_checksum(const std::string& /*file*/) const {
    return std::nullopt;
  }

  /// Called once every file of the model has been fetched, including the weights. Only then does
  /// the hub cache switch to a newer revision.
  virtual void mark_whole() const {}
};

struct RepositoryOptions {
  std::string revision = "main";  ///< A branch, tag or commit on the hub.
  ProgressCallback on_progress{};
};

/// `model` is taken as a folder if that folder exists, and otherwise as a hub name (owner/model).
std::unique_ptr<Repository> open_repository(const std::string& model,
                                            const RepositoryOptions& options = {});

}  // namespace stillframe
