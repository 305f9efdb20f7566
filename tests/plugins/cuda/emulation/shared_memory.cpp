#include "emulation/shared_memory.h"

#include <algorithm>
#include <cstring>

#include "emulation/machine.h"

namespace emulation {
namespace {

constexpr std::size_t kWordBytes = 4;

void require_writable(const Access& access, const Access& written, const Access& read) {
  require(written.is_surely_before(access), "a race in shared memory: two writes");
  require(read.is_surely_before(access), "a race in shared memory: a write after a read");
}

}  // namespace

bool Access::is_surely_before(const Access& later) const {
  if (block_barriers != later.block_barriers) return true;
  if (warp != later.warp) return false;
  return warp_barriers != later.warp_barriers || (lane == later.lane && lane != kSeveral);
}

SharedMemory::SharedMemory(std::size_t bytes) : bytes_(bytes), words_(bytes / kWordBytes) {}

void SharedMemory::forget() { std::ranges::fill(bytes_, std::byte{0xff}); }

template <class Function>
void SharedMemory::for_each_word(const void* address, std::size_t bytes, Function visit) {
  const std::uintptr_t start =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(data());
  require(start < bytes_.size() && bytes <= bytes_.size() - start,
          "an access outside shared memory");
  for (std::size_t i = start / kWordBytes; i * kWordBytes < start + bytes; ++i) visit(words_[i]);
}

void SharedMemory::read(const Access& access, void* to, const void* address, std::size_t bytes) {
  for_each_word(address, bytes, [&](Word& word) {
    require(!word.awaits_copy, "a read of shared memory whose copy has not been waited for");
    require(word.written.is_surely_before(access), "a race in shared memory: a read after a write");
    Access readers = access;
    if (!word.read.is_surely_before(access)) {
      readers.lane = Access::kSeveral;
      if (word.read.warp != access.warp) readers.warp = Access::kSeveral;
    }
    word.read = readers;
  });
  std::memcpy(to, address, bytes);
}

void SharedMemory::write(const Access& access, void* address, const void* from, std::size_t bytes) {
  begin_copy(access, address, bytes);
  end_copy(access, address, from, bytes);
}

void SharedMemory::begin_copy(const Access& access, void* address, std::size_t bytes) {
  for_each_word(address, bytes, [&](Word& word) {
    require(!word.awaits_copy, "a write to shared memory whose copy has not been waited for");
    require_writable(access, word.written, word.read);
    word.awaits_copy = true;
  });
}

void SharedMemory::end_copy(const Access& access, void* address, const void* from,
                            std::size_t bytes) {
  for_each_word(address, bytes, [&](Word& word) {
    word.awaits_copy = false;
    word.written = access;
  });
  std::memcpy(address, from, bytes);
}

}  // namespace emulation
