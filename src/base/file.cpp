#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {
namespace {

[[noreturn]] void fail_with_errno(const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  fail("{}: {}", path.string(), cause);
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer before we could refuse it.
File::File(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with_errno(path_);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail("{}: {}", path_.string(),
         S_ISDIR(status.st_mode) ? "is a folder, not a file" : "is not a regular file");
  }
  version_ = version_of(descriptor_);
}

File::~File() { close(descriptor_); }

bool File::was_modified() const {
  const FileVersion now = version_of(descriptor_);
  return now.size != version_.size || now.mtime != version_.mtime;
}

std::size_t File::read(std::int64_t offset, std::span<std::byte> out) const {
  std::size_t done = 0;
  while (done < out.size()) {
    const ssize_t count = pread(descriptor_, out.data() + done, out.size() - done, offset + done);
    if (count == 0) break;
    if (count > 0) {
      done += count;
    } else if (errno != EINTR) {
      fail_with_errno(path_);
    }
  }
  return done;
}

std::string read_file(const std::filesystem::path& path) {
  // Twice the size of a tokenizer.json with 250,000 tokens.
  constexpr std::int64_t kLargest = 64 * kMebibyte;
  const File file(path);
  if (file.size() > kLargest) {
    fail("{}: is larger than the limit of {} for a text file", path.string(),
         format_bytes(kLargest));
  }
  std::string content(file.size(), '\0');
  content.resize(file.read(0, std::as_writable_bytes(std::span(content))));
  return content;
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    fail("{}: cannot be written: {}", path.string(), cause);
  }
}

}  // namespace stillframe
