#include "base/os/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>

namespace stillframe {

// macOS has no transparent huge pages, and its allocator unmaps large blocks by itself.
void prefer_huge_pages(void* /*memory*/, std::size_t /*bytes*/) {}
void avoid_huge_pages(void* /*memory*/, std::size_t /*bytes*/) {}
void return_freed_memory() {}

int open_private_socket(int family, int type, int protocol) {
  const int descriptor = socket(family, type, protocol);
  if (descriptor >= 0) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  return descriptor;
}

// To open /dev/fd/N only duplicates the descriptor, so all readers would share one position.
std::filesystem::path hide_file(int /*descriptor*/, const std::filesystem::path& name) {
  return name;
}

std::filesystem::path own_file() {
  Dl_info symbol{};
  dladdr(reinterpret_cast<void*>(&own_file), &symbol);
  return std::filesystem::weakly_canonical(symbol.dli_fname);
}

// dyld checks each segment against the file's length, and reports an error.
bool is_cut_off_library(const std::filesystem::path& /*file*/) { return false; }

}  // namespace stillframe
