#include "base/writable_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"

namespace stillframe {

WritableFile::WritableFile(std::filesystem::path path, std::filesystem::perms permissions)
    : path_(std::move(path)) {
  std::filesystem::create_directories(path_.parent_path());
  descriptor_ =
      open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, static_cast<mode_t>(permissions));
  if (descriptor_ < 0) throw_errno();
}

WritableFile::~WritableFile() { close(descriptor_); }

void WritableFile::write(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count >= 0) {
      bytes.remove_prefix(count);
      offset += count;
    } else if (errno != EINTR) {
      throw_errno();
    }
  }
}

void WritableFile::sync() const {
  if (fsync(descriptor_) != 0) throw_errno();
}

bool WritableFile::try_lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  throw_errno();
}

void WritableFile::throw_errno() const {
  const std::error_code cause(errno, std::generic_category());
  throw std::filesystem::filesystem_error("cannot write", path_, cause);
}

void write_new_file(const std::filesystem::path& path, std::string_view content) {
  std::FILE* file = std::fopen(path.c_str(), "wxe");  // x is O_EXCL, and e is O_CLOEXEC.
  const bool is_written =
      file != nullptr && std::fwrite(content.data(), 1, content.size(), file) == content.size();
  if (file != nullptr && std::fclose(file) == 0 && is_written) return;
  const std::string cause = std::generic_category().message(errno);
  if (file != nullptr) unlink(path.c_str());
  fail("{}: cannot be written: {}", path.string(), cause);
}

}  // namespace stillframe
