#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <memory_resource>
#include <new>
#include <vector>

#include "base/os/process.h"

namespace stillframe::cpu {

inline constexpr std::size_t kCacheLine = 64;

/// Prefetches `count` values into the L2 cache. The addresses need not be valid.
template <class T>
void fetch(const T* values, int count) {
  for (int i = 0; i < count; i += kCacheLine / sizeof(T)) __builtin_prefetch(values + i, 0, 2);
}

struct AlignedDelete {
  void operator()(void* memory) const { ::operator delete(memory, std::align_val_t{kCacheLine}); }
};

template <class T>
using AlignedArray = std::unique_ptr<T[], AlignedDelete>;

/// The memory is left untouched and in small pages, so a large array takes up RAM only as it is
/// written. In huge pages, one token would touch 2 MiB of the KV cache in each head of each layer.
template <class T>
AlignedArray<T> allocate_aligned(std::size_t count) {
  void* const memory = ::operator new(count * sizeof(T), std::align_val_t{kCacheLine});
  avoid_huge_pages(memory, count * sizeof(T));
  return AlignedArray<T>(static_cast<T*>(memory));
}

/// The workspace: a pool of buffers for activations. malloc would unmap each large buffer and then
/// page-fault it in again, whereas a recycled one is often still in cache. The pool must outlive
/// its buffers, and only one thread at a time may take or drop them.
class BufferPool {
 public:
  std::shared_ptr<void> take(std::size_t bytes);

  /// From now on, frees idle buffers, the oldest first, whenever the pool would otherwise hold more
  /// than `bytes` beyond what is in use now.
  void limit_growth(std::size_t bytes);

  /// In use or idle.
  std::size_t bytes_held() const { return held_; }

 private:
  struct Buffer {
    AlignedArray<std::byte> memory;
    std::size_t bytes;
  };

  void make_room_for(std::size_t bytes);

  std::pmr::unsynchronized_pool_resource counts_;  // For the shared pointers' control blocks.
  std::vector<Buffer> idle_;                       // In the order that they came back.
  std::size_t held_ = 0;
  std::size_t limit_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace stillframe::cpu
