#pragma once

// Runs a kernel block by block, with a fiber for each thread.

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <span>

namespace emulation {

inline constexpr int kWarp = 32;
inline constexpr int kMaxThreads = 1024;

void run_grid(int blocks, int threads, std::size_t shared_bytes,
              const std::function<void()>& kernel);

// The rest is called by the kernel's threads.

void load(void* to, const void* address, std::size_t bytes, std::size_t alignment);
void store(void* address, const void* from, std::size_t bytes, std::size_t alignment);
void* shared_memory();

uint4 load_weights(const void* address);
void await_earlier_kernels();
void copy_async(void* to, const void* from, bool present);
void await_copies();

/// Waits until all lanes have come to the same instruction, which then runs once on their operands.
using WarpInstruction = void (*)(std::span<void* const, kWarp> operands);
void run_as_warp(WarpInstruction instruction, void* operands);

/// For such an instruction: 16 bytes of shared memory, which any of the lanes may receive.
void load_as_warp(void* to, const void* address);

}  // namespace emulation
