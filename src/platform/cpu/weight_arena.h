#pragma once

#include <cstddef>
#include <memory>

namespace stillframe::cpu {

/// Packs weight matrices end to end into huge pages, since many are too small to fill one alone. In
/// small pages, a decode step would miss the TLB for every 4 KiB of weights.
class WeightArena {
 public:
  /// Aligned to a cache line. The arena grows by large stretches, each freed with its last matrix.
  std::shared_ptr<std::byte[]> take(std::size_t bytes);

 private:
  std::weak_ptr<std::byte[]> stretch_;
  std::size_t used_ = 0;
  std::size_t size_ = 0;
};

}  // namespace stillframe::cpu
