#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "stillframe/progress.h"

namespace stillframe {

/// The files of one model, in a folder or on the Hugging Face hub.
class Repository {
 public:
  virtual ~Repository() = default;

  /// The model as the user named it.
  virtual const std::string& name() const = 0;

  /// A local path to the whole file, downloaded first if need be; nothing if the model has none.
  /// A hub that is busy is an error. Only with no way to the hub at all may a file that the cache
  /// knows nothing of count as absent.
  virtual std::optional<std::filesystem::path> find(const std::string& file) const = 0;

  /// As `find`, for a file that the model cannot do without.
  virtual std::filesystem::path get(const std::string& file) const;

  /// Whether `find` would give a path. Downloads nothing.
  virtual bool contains(const std::string& file) const { return find(file).has_value(); }

  /// As `contains`, for a file that few models have. A cached model is taken to lack it while the
  /// hub does not answer, so that an outage cannot stop a model that has run before.
  virtual bool is_known_to_contain(const std::string& file) const { return contains(file); }

  /// What names the file's content, if that is known without reading or downloading it. For
  /// weights on the hub it is their SHA-256, in hexadecimal.
  virtual std::optional<std::string> known_checksum(const std::string& /*file*/) const {
    return std::nullopt;
  }

  /// Says that every file that the model needs has been handed out, the weights too.
  virtual void mark_whole() const {}
};

struct RepositoryOptions {
  std::string revision = "main";  ///< A branch, tag or commit on the hub.
  ProgressCallback on_progress{};
};

/// `model` is a folder if one exists there, and otherwise a hub name.
std::unique_ptr<Repository> open_repository(const std::string& model,
                                            const RepositoryOptions& options = {});

}  // namespace stillframe
