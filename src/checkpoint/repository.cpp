#include "checkpoint/repository.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/file.h"
#include "checkpoint/folder_repository.h"
#include "checkpoint/hub/hub_repository.h"
#include "checkpoint/names.h"

namespace stillframe {

namespace fs = std::filesystem;

fs::path Repository::get(const std::string& file) const {
  if (auto path = find(file)) return *std::move(path);
  fail("{}: has no {}", name(), file);
}

std::string Repository::read_start(const std::string& file, std::int64_t bytes) const {
  const File whole(get(file));
  std::string start(std::min(bytes, whole.size()), '\0');
  start.resize(whole.read(0, std::as_writable_bytes(std::span(start))));
  return start;
}

std::unique_ptr<Repository> open_repository(const std::string& model,
                                            const RepositoryOptions& options) {
  if (model.empty()) fail("the model's name is empty");
  std::error_code error;
  const fs::file_status status = fs::status(model, error);
  if (fs::is_directory(status)) {
    if (options.revision != RepositoryOptions{}.revision) {
      fail("{}: is a folder, so it has no revision {:?}", model, options.revision);
    }
    return open_folder_repository(model);
  }
  if (fs::exists(status)) fail("{}: is a file; name the model's folder instead", model);
  if (is_hub_name(model)) {
    return open_hub_repository(model, options, HubSettings::from_environment());
  }
  if (status.type() != fs::file_type::not_found) fail("{}: {}", model, error.message());
  fail("{}: no such folder, and not a hub name of the form owner/model", model);
}

}  // namespace stillframe
