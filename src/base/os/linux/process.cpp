#include "base/os/process.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <memory>

#include "base/numbers.h"

namespace stillframe {
namespace {

/// Calls madvise for the huge pages that lie wholly within the memory.
void advise_huge_pages(void* memory, std::size_t bytes, int advice) {
  if (std::align(kHugePage, kHugePage, memory, bytes)) {
    madvise(memory, bytes - bytes % kHugePage, advice);
  }
}

}  // namespace

void prefer_huge_pages(void* memory, std::size_t bytes) {
  advise_huge_pages(memory, bytes, MADV_HUGEPAGE);
}

void avoid_huge_pages(void* memory, std::size_t bytes) {
  advise_huge_pages(memory, bytes, MADV_NOHUGEPAGE);
}

void return_freed_memory() {
  // By default glibc keeps freed blocks of up to 32 MiB, in a separate arena for each of many
  // threads. An idle process would then hold the sum of all the arenas' peaks.
  mallopt(M_MMAP_THRESHOLD, 256 * kKibibyte);
  mallopt(M_ARENA_MAX, 2);
}

int open_private_socket(int family, int type, int protocol) {
  return socket(family, type | SOCK_CLOEXEC, protocol);
}

std::filesystem::path hide_file(int descriptor, const std::filesystem::path& name) {
  unlink(name.c_str());
  return "/proc/self/fd/" + std::to_string(descriptor);
}

std::filesystem::path own_file() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  return std::filesystem::weakly_canonical(*object->l_name ? object->l_name : "/proc/self/exe");
}

// dlopen maps a library without checking its length, so a truncated one would raise SIGBUS.
bool is_cut_off_library(const std::filesystem::path& file) {
  ElfW(Ehdr) header{};
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         header.e_shoff + header.e_shnum * header.e_shentsize > file_size(file);
}

}  // namespace stillframe
