#include "emulation/card_memory.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "emulation/machine.h"

namespace emulation::card_memory {
namespace {

// An address is the tag, the allocation's number, and an offset. Numbers are never used again.
constexpr std::uintptr_t kTag = std::uintptr_t{1} << 62;
constexpr int kOffsetBits = 36;
constexpr std::uintptr_t kStart = 256;  // No better aligned than the runtime promises.

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

struct Allocation {
  /// Inverted, so that the zero pages that cost no RAM read as NaN.
  std::unique_ptr<std::byte, Free> bytes;
  std::size_t size;
};

std::vector<Allocation> allocations;

Allocation& allocation_of(const void* address) {
  const std::uintptr_t number = (reinterpret_cast<std::uintptr_t>(address) ^ kTag) >> kOffsetBits;
  require(number < allocations.size(), "an address that is not the card's");
  require(allocations[number].bytes != nullptr, "memory that has been freed");
  return allocations[number];
}

std::byte* locate(const void* address, std::size_t bytes) {
  const Allocation& allocation = allocation_of(address);
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) % (1ULL << kOffsetBits);
  require(offset >= kStart && offset - kStart + bytes <= allocation.size,
          "an access outside its allocation");
  return allocation.bytes.get() + (offset - kStart);
}

void copy_inverted(const std::byte* from, std::size_t bytes, std::byte* to) {
  std::transform(from, from + bytes, to, [](std::byte byte) { return ~byte; });
}

}  // namespace

void* allocate(std::size_t bytes) {
  const std::uintptr_t address = kTag | allocations.size() << kOffsetBits | kStart;
  allocations.push_back({{static_cast<std::byte*>(std::calloc(bytes, 1)), Free{}}, bytes});
  return std::bit_cast<void*>(address);
}

std::size_t size_of(const void* allocation) { return allocation_of(allocation).size; }

void release(const void* allocation) { allocation_of(allocation).bytes.reset(); }

bool holds(const void* address) { return (reinterpret_cast<std::uintptr_t>(address) & kTag) != 0; }

void read(void* to, const void* address, std::size_t bytes) {
  copy_inverted(locate(address, bytes), bytes, static_cast<std::byte*>(to));
}

void write(void* address, const void* from, std::size_t bytes) {
  copy_inverted(static_cast<const std::byte*>(from), bytes, locate(address, bytes));
}

}  // namespace emulation::card_memory
