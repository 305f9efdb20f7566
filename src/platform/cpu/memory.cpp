#include "platform/cpu/memory.h"

#include <algorithm>
#include <bit>

namespace stillframe::cpu {

std::shared_ptr<void> BufferPool::take(std::size_t bytes) {
  const auto size_class = std::bit_width(std::max(bytes, kCacheLine) - 1);
  AlignedArray<std::byte> buffer;
  if (const std::scoped_lock lock(mutex_); !idle_[size_class].empty()) {
    buffer = std::move(idle_[size_class].back());
    idle_[size_class].pop_back();
  }
  if (!buffer) buffer = allocate_aligned<std::byte>(std::size_t{1} << size_class);
  return {buffer.release(), [this, size_class](std::byte* returned) {
            const std::scoped_lock lock(mutex_);
            idle_[size_class].emplace_back(returned);
          }};
}

}  // namespace stillframe::cpu
