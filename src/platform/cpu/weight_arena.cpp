#include "platform/cpu/weight_arena.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "platform/cpu/memory.h"

namespace stillframe::cpu {

std::shared_ptr<std::byte[]> WeightArena::take(std::size_t bytes) {
  // Only what is written takes up RAM, so a stretch wastes one huge page at most.
  constexpr std::size_t kLeastStretch = 256 * kMebibyte;
  bytes = round_up(bytes, kCacheLine);
  std::shared_ptr<std::byte[]> stretch = stretch_.lock();
  if (!stretch || used_ + bytes > size_) {
    size_ = std::max(bytes, kLeastStretch);
    stretch_ = stretch = allocate_aligned<std::byte>(size_);
    prefer_huge_pages(stretch.get(), size_);
    used_ = 0;
  }
  return {stretch, &stretch[std::exchange(used_, used_ + bytes)]};
}

}  // namespace stillframe::cpu
