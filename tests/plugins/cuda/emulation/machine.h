#pragma once

// A card that is emulated on the host, and is as unforgiving as CUDA's rules allow one to be.

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>

namespace emulation {

struct Machine {
  int driver_version = CUDART_VERSION;
  int cards = 1;
  int major = 9;
  int minor = 0;
  int multiprocessors = 4;  ///< So few that small problems fill the card.
  std::int64_t memory_bytes = std::int64_t{4} << 30;
};

struct Counts {
  std::int64_t held_bytes = 0;
  int allocations = 0;
  int copies_to_card = 0;
  int kernels = 0;
  int library_products = 0;
  int library_searches = 0;
  int waits = 0;  ///< Times that the host waited for work that had not been done.
};

inline Machine machine;
inline Counts counts;

/// For whatever CUDA leaves undefined or refuses, and only a bug of the plugin's can cause.
inline void require(bool rule_holds, const char* broken_rule) {
  if (rule_holds) return;
  std::fprintf(stderr, "emulated card: %s\n", broken_rule);
  std::abort();
}

inline bool is_aligned(const void* pointer, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

/// It runs as late as it may: when the host waits for it.
void enqueue(cudaStream_t stream, std::function<void()> work);

}  // namespace emulation
