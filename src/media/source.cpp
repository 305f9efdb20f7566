#include "media/source.h"

#include <chrono>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "media/limits.h"
#include "media/source/pipe_copy.h"
#include "media/source/snapshot.h"
#include "media/source/verified_file.h"

namespace stillframe {

std::shared_ptr<const ByteSource> open_source(const std::filesystem::path& path,
                                              const std::stop_token& stop) {
  if (!is_pipe(path)) return open_source(path, path.string());
  PipeCopy pipe(path, stop);
  while (pipe.copy_more()) {
  }
  return open_source(pipe.path_of_copy(), path.string());
}

std::shared_ptr<const ByteSource> open_source(const std::filesystem::path& path, std::string name) {
  auto file = std::make_unique<const File>(path);
  check_byte_limit(path.string(), file->size(), kMaxFileBytes, "a file");
  if (auto snapshot = take_snapshot(*file, name)) return snapshot;
  if (file->size() == 0) fail("{}: is empty", path.string());
  return verified_file(std::move(file), std::move(name));
}

}  // namespace stillframe
