#pragma once

#include <cstddef>
#include <memory>

namespace stillframe::cpu {

/// Lays matrices end to end in huge pages. Each is too small for one alone, and in small pages a
/// step of generation would miss the TLB every 4 KiB.
class WeightArena {
 public:
  /// On a cache line. A stretch of the arena is freed with the last that was taken from it.
  std::shared_ptr<std::byte[]> take(std::size_t bytes);

 private:
  std::weak_ptr<std::byte[]> stretch_;
  std::size_t used_ = 0;
  std::size_t size_ = 0;
};

}  // namespace stillframe::cpu
