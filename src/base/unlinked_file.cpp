#include "base/unlinked_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/os/process.h"

namespace stillframe {

UnlinkedFile::UnlinkedFile(std::string subject) : subject_(std::move(subject)) {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "stillframe-XXXXXX";
  if (error) fail_with(error);
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail_with({errno, std::generic_category()});
  path_ = hide_file(descriptor_, name);
}

UnlinkedFile::~UnlinkedFile() {
  unlink(path_.c_str());  // In case it has kept its name.
  close(descriptor_);
}

void UnlinkedFile::write(std::int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) fail_with({errno, std::generic_category()});
    bytes.remove_prefix(count);
    offset += count;
  }
}

void UnlinkedFile::fail_with(std::error_code error) const {
  fail("{}: cannot be copied to the temporary folder (TMPDIR): {}", subject_, error.message());
}

}  // namespace stillframe
