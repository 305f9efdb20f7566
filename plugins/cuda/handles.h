#pragma once

// RAII owners for the CUDA runtime's objects.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "check.h"

namespace stillframe::cuda {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const noexcept { Destroy(handle); }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using PinnedMemory = Owned<void*, cudaFreeHost>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
  return Stream(stream);
}

inline Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
  return Event(event);
}

inline PinnedMemory make_pinned_memory(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "pin memory on the host");
  return PinnedMemory(memory);
}

struct FreeInOrder {
  cudaStream_t stream = nullptr;
  void operator()(void* memory) const noexcept { cudaFreeAsync(memory, stream); }
};

/// Device memory. It is freed in stream order, after the queued work, and the host does not wait.
using CardMemory = std::unique_ptr<void, FreeInOrder>;

/// The alignment that CUDA guarantees for every allocation.
inline constexpr int kCardAlignment = 256;

}  // namespace stillframe::cuda
