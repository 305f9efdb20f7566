#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <memory_resource>
#include <new>
#include <vector>

namespace stillframe::cpu {

inline constexpr std::size_t kCacheLine = 64;

/// Starts to bring `count` values near, which need not exist.
template <class T>
void fetch(const T* values, int count) {
  for (int i = 0; i < count; i += kCacheLine / sizeof(T)) __builtin_prefetch(values + i, 0, 2);
}

struct AlignedDelete {
  void operator()(void* memory) const { ::operator delete(memory, std::align_val_t{kCacheLine}); }
};

template <class T>
using AlignedArray = std::unique_ptr<T[], AlignedDelete>;

/// Asks the system for pages of 2 MiB wherever they fit. Each takes up RAM whole, once touched.
void prefer_huge_pages(void* memory, std::size_t bytes);
/// The opposite, for a system that would otherwise use them everywhere.
void avoid_huge_pages(void* memory, std::size_t bytes);

/// The memory is left untouched and in small pages, so a large array takes up RAM only as it is
/// written. In huge pages, one token would touch 2 MiB of the KV cache in each head of each layer.
template <class T>
AlignedArray<T> allocate_aligned(std::size_t count) {
  void* const memory = ::operator new(count * sizeof(T), std::align_val_t{kCacheLine});
  avoid_huge_pages(memory, count * sizeof(T));
  return AlignedArray<T>(static_cast<T*>(memory));
}

/// Recycles activations. The system allocator would return each one to the kernel and fault it in
/// again, and a recycled buffer is often still in cache. Must outlive what it hands out.
class BufferPool {
 public:
  std::shared_ptr<void> take(std::size_t bytes);

  /// Idle buffers are freed from now on, the oldest first, as far as it takes to hold no more than
  /// `bytes` beyond what is in use now.
  void limit_growth(std::size_t bytes);

  /// In use or idle.
  std::size_t bytes_held() const { return held_; }

 private:
  struct Buffer {
    AlignedArray<std::byte> memory;
    std::size_t bytes;
  };

  void make_room_for(std::size_t bytes);

  std::pmr::unsynchronized_pool_resource counts_;  // For the shared pointers.
  std::vector<Buffer> idle_;                       // In the order that they came back.
  std::size_t held_ = 0;
  std::size_t limit_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace stillframe::cpu
