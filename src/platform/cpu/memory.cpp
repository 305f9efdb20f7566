#include "platform/cpu/memory.h"

#include <algorithm>
#include <bit>

#include "base/numbers.h"

namespace stillframe::cpu {
namespace {

/// Rounds up to one of eight size classes per power of two, so that a buffer suits shapes that are
/// nearly the same.
std::size_t size_class(std::size_t bytes) {
  return round_up(std::max(bytes, kCacheLine), std::max(std::bit_floor(bytes) / 8, kCacheLine));
}

}  // namespace

std::shared_ptr<void> BufferPool::take(std::size_t bytes) {
  bytes = size_class(bytes);
  AlignedArray<std::byte> memory;
  // The one returned last is the likeliest to be in cache.
  if (const auto found = std::ranges::find(idle_.rbegin(), idle_.rend(), bytes, &Buffer::bytes);
      found != idle_.rend()) {
    memory = std::move(found->memory);
    idle_.erase(std::prev(found.base()));
  } else {
    make_room_for(bytes);
    memory = allocate_aligned<std::byte>(bytes);
    prefer_huge_pages(memory.get(), bytes);
    held_ += bytes;
  }
  return {memory.release(),
          [this, bytes](std::byte* returned) {
            idle_.push_back({AlignedArray<std::byte>(returned), bytes});
          },
          std::pmr::polymorphic_allocator<>(&counts_)};
}

void BufferPool::limit_growth(std::size_t bytes) {
  limit_ = held_ + bytes;
  for (const Buffer& buffer : idle_) limit_ -= buffer.bytes;
  make_room_for(0);
}

void BufferPool::make_room_for(std::size_t bytes) {
  auto kept = idle_.begin();
  for (; kept != idle_.end() && held_ + bytes > limit_; ++kept) held_ -= kept->bytes;
  idle_.erase(idle_.begin(), kept);
}

}  // namespace stillframe::cpu
