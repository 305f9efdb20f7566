#include "media/source/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace stillframe {

// Without O_NONBLOCK, opening a pipe would wait for a writer before the pipe could be refused.
LocalFile::LocalFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with_errno();
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail("{}: {}", path_.string(),
         S_ISDIR(status.st_mode) ? "is a folder, not a file" : "is not a regular file");
  }
  size_ = status.st_size;
}

LocalFile::~LocalFile() { close(descriptor_); }

std::size_t LocalFile::read(std::int64_t offset, std::span<std::byte> out) const {
  std::size_t done = 0;
  while (done < out.size()) {
    const ssize_t count = pread(descriptor_, out.data() + done, out.size() - done, offset + done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) done += count;
  }
  return done;
}

void LocalFile::fail_with_errno() const {
  const std::string cause = std::generic_category().message(errno);
  fail("{}: {}", path_.string(), cause);
}

}  // namespace stillframe
