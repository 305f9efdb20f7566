#pragma once

// All that the kernels ask of the hardware beyond plain CUDA C++. The tests put a header of their
// own in its place, which is why even ordinary loads and stores go through it.

#include <cuda_runtime.h>

#include <cstdint>

namespace stillframe::cuda {

template <class T>
__device__ __forceinline__ T load(const void* from) {
  return *static_cast<const T*>(from);
}

template <class T>
__device__ __forceinline__ void store(void* to, T value) {
  *static_cast<T*>(to) = value;
}

/// For memory that no kernel writes, and that is read only once: it bypasses the L1 cache.
__device__ __forceinline__ uint4 load_weights(const void* from) {
  uint4 words;
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(__cvta_generic_to_global(from)));
  return words;
}

/// Programmatic dependent launch. From compute capability 9.0, a kernel starts while the one before
/// it still runs, which hides the launch latency. Every thread must call this, and until then may
/// touch no memory but weights.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <class T>
__device__ __forceinline__ T* shared_memory() {
  extern __shared__ uint4 block_memory[];
  return reinterpret_cast<T*>(block_memory);
}

__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Starts to copy 16 bytes to shared memory; or, unless `present`, to write zeros there.
__device__ __forceinline__ void copy_async(void* to, const void* from, bool present) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
               "l"(__cvta_generic_to_global(from)), "r"(present ? 16 : 0)
               : "memory");
}

/// Waits for this thread's copies alone.
__device__ __forceinline__ void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// Four 8x8 matrices of 16-bit numbers from shared memory. Lane l points to row l % 8 of matrix
/// l / 8, and receives from each matrix the columns 2 (l % 4) and the next, of row l / 4.
__device__ __forceinline__ uint4 load_matrices(const void* row) {
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(shared_address(row))
               : "memory");
  return words;
}

__device__ __forceinline__ uint4 load_matrices_transposed(const void* row) {
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(shared_address(row))
               : "memory");
  return words;
}

/// c [16, 8] += a [16, 16] b [16, 8], by a whole warp. With g = lane / 4 and t = 2 (lane % 4), a
/// lane holds the pairs of numbers that start at:
///   a: (g, t), (g + 8, t), (g, t + 8), (g + 8, t + 8), along rows;
///   b: (t, g), (t + 8, g), down columns;
///   c: (g, t), (g + 8, t), along rows.
__device__ __forceinline__ void multiply_add(float (&c)[4], uint4 a, uint2 b) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

/// Two bfloat16, rounded to nearest, with `first` at the lower address.
__device__ __forceinline__ std::uint32_t round_pair(float first, float second) {
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

__device__ __forceinline__ float fast_exp2(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

}  // namespace stillframe::cuda
