#include "base/os/file_version.h"

#include <sys/stat.h>

#include <cerrno>
#include <system_error>

namespace stillframe {

FileVersion version_of(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot read a file's status");
  }
  return {.device = static_cast<std::uint64_t>(status.st_dev),
          .inode = status.st_ino,
          .size = status.st_size,
          .mtime = {status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec},
          .ctime = {status.st_ctimespec.tv_sec, status.st_ctimespec.tv_nsec}};
}

// macOS cannot tell whether someone has a file open for writing, so no version is trusted.
bool is_stable_version(int /*descriptor*/, const FileVersion& /*version*/) { return false; }

}  // namespace stillframe
