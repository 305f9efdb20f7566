#pragma once

// Loads and stores of a run (8 values), by the widest access that its address allows. `count` is
// how many values are left in the row. It may be more than a run, or negative.

#include <cstdint>

#include "ptx.cuh"
#include "view.h"

namespace stillframe::cuda {

__device__ inline bool is_aligned(const void* pointer, int bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

/// What lies beyond `count` reads as zero.
__device__ inline uint4 load_run(const Bf16* from, int count) {
  if (count >= kVectorWidth && is_aligned(from, kVectorBytes)) return load<uint4>(from);
  if (count >= kVectorWidth && is_aligned(from, kVectorBytes / 2)) {
    const auto low = load<uint2>(from);
    const auto high = load<uint2>(from + kVectorWidth / 2);
    return {low.x, low.y, high.x, high.y};
  }
  std::uint32_t words[kVectorWidth / 2] = {};
#pragma unroll
  for (int i = 0; i < kVectorWidth; ++i) {
    if (i < count) words[i / 2] |= std::uint32_t{load<std::uint16_t>(from + i)} << (i % 2 * 16);
  }
  return {words[0], words[1], words[2], words[3]};
}

__device__ inline void store_run(Bf16* to, int count, uint4 run) {
  if (count >= kVectorWidth && is_aligned(to, kVectorBytes)) {
    store(to, run);
  } else if (count >= kVectorWidth && is_aligned(to, kVectorBytes / 2)) {
    store(to, uint2{run.x, run.y});
    store(to + kVectorWidth / 2, uint2{run.z, run.w});
  } else {
    const std::uint32_t words[] = {run.x, run.y, run.z, run.w};
#pragma unroll
    for (int i = 0; i < kVectorWidth; ++i) {
      if (i < count) store(to + i, static_cast<std::uint16_t>(words[i / 2] >> (i % 2 * 16)));
    }
  }
}

/// Zeros if the view is left out.
__device__ inline uint4 load_run(const View& view, int row, int column) {
  return view ? load_run(view.at(row, column), view.columns - column) : uint4{};
}

__device__ inline void store_run(const View& view, int row, int column, uint4 run) {
  store_run(view.at(row, column), view.columns - column, run);
}

/// `i` should be known at compile time.
__device__ inline float element(uint4 run, int i) {
  const std::uint32_t words[] = {run.x, run.y, run.z, run.w};
  return __uint_as_float(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xffff0000);
}

/// Zero if the view is left out.
__device__ inline float load_one(const View& view, int row, int column) {
  return view ? __uint_as_float(std::uint32_t{load<std::uint16_t>(view.at(row, column))} << 16)
              : 0.0F;
}

__device__ inline void store_one(const View& view, int row, int column, float value) {
  store(view.at(row, column), static_cast<std::uint16_t>(round_pair(value, 0)));
}

/// The run of value(0), value(1) and so on.
template <class Function>
__device__ uint4 make_run(Function value) {
  return {round_pair(value(0), value(1)), round_pair(value(2), value(3)),
          round_pair(value(4), value(5)), round_pair(value(6), value(7))};
}

}  // namespace stillframe::cuda
