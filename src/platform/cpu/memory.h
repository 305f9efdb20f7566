#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

namespace stillframe::cpu {

inline constexpr std::size_t kCacheLine = 64;

struct AlignedDelete {
  void operator()(void* memory) const { ::operator delete(memory, std::align_val_t{kCacheLine}); }
};

template <class T>
using AlignedArray = std::unique_ptr<T[], AlignedDelete>;

/// The memory is left untouched, so a large array takes up RAM only as it is written.
template <class T>
AlignedArray<T> allocate_aligned(std::size_t count) {
  return AlignedArray<T>(
      static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLine})));
}

/// Recycles activations. The system allocator would return each one to the kernel and fault it in
/// again, and a recycled buffer is often still in cache. Must outlive what it hands out.
class BufferPool {
 public:
  std::shared_ptr<void> take(std::size_t bytes);

 private:
  std::mutex mutex_;
  std::array<std::vector<AlignedArray<std::byte>>, 64> idle_;  // Buffers of 2^index bytes.
};

}  // namespace stillframe::cpu
