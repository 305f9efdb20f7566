#pragma once

#include <cstring>

#include "platform/cpu/int8/int4_tile.h"
#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/int8/prefetcher.h"

namespace stillframe::cpu {

/// The int8 microkernel's loop, which all instruction sets share. `Isa` gives the tile's shape
/// (kRows, kVectors), a vector of sums with 32 bits to a lane (Ints, kLanes), how often to fetch
/// (kInputsToATurn), and:
///   broadcast(word), load(bytes)
///   add_dots(sums, weights, levels): each lane plus the dot product of its four bytes of each
///   widen(sums): each lane as one number
///   add_scaled(sums, step, weight_steps, first, out): out = (first ? 0 : out) + sums * both steps
template <class Isa, int Rows = Isa::kRows>
void multiply_in_tiles(const Int8Product& product, Prefetcher<Isa> prefetcher, int row = 0) {
  using Ints = typename Isa::Ints;
  constexpr int kVectors = Isa::kVectors;
  constexpr int kWidth = kVectors * Isa::kLanes;
  const int group_size = product.group_size;
  const std::int64_t depth = product.groups * group_size;
  const std::int64_t stride = product.level_stride;

  for (const int rows = product.rows; row + Rows <= rows; row += Rows) {
    const std::uint8_t* panel = product.panel;
    const std::int8_t* const levels = product.levels + row * stride;
    const GroupScale* scales = product.scales + row;
    float* const out = product.sums + row * kWidth;

    for (std::int64_t input = 0; input < depth; scales += product.scale_stride) {
      const bool is_first = input == 0 && !product.adds_to_sums;
      Ints sums[Rows][kVectors];
      for (int r = 0; r < Rows; ++r) {
        for (Ints& sum : sums[r]) sum = Isa::broadcast(scales[r].correction);
      }
      const std::int64_t end = input + group_size;
      do {
        prefetcher.take_turn();
        const std::int64_t most = input + Isa::kInputsToATurn;
        const std::int64_t turn_end = most < end ? most : end;
#pragma nounroll
        do {
          asm("" : "+r"(input));  // Stops the compiler from keeping a pointer for each row.
          Ints weights[kVectors];
          for (int v = 0; v < kVectors; ++v, panel += 4 * Isa::kLanes) {
            weights[v] = Isa::load(panel);
            // To flip a byte's top bit takes 128 off it, as a signed byte.
            if constexpr (Isa::kRange.bias != 0) weights[v] ^= Isa::broadcast(~0x7F7F7F7F);
          }
          for (int r = 0; r < Rows; ++r) {
            std::int32_t four_levels;
            std::memcpy(&four_levels, levels + r * stride + input, sizeof four_levels);
            const Ints inputs = Isa::broadcast(four_levels);
            for (int v = 0; v < kVectors; ++v) {
              sums[r][v] = Isa::add_dots(sums[r][v], weights[v], inputs);
            }
          }
        } while ((input += 4) != turn_end);
      } while (input != end);
      const auto* weight_steps = reinterpret_cast<const float*>(panel);
      for (int r = 0; r < Rows; ++r) {
        const float step = scales[r].step;
        for (int v = 0; v < kVectors; ++v) {
          Isa::add_scaled(Isa::widen(sums[r][v]), step, weight_steps + v * Isa::kLanes, is_first,
                          out + r * kWidth + v * Isa::kLanes);
        }
      }
      panel += kWidth * sizeof(float);
    }
  }
  if constexpr (Rows > 1) multiply_in_tiles<Isa, Rows - 1>(product, prefetcher, row);
}

template <class Isa>
void multiply_int8(const Int8Product& product) {
  multiply_in_tiles(product, Prefetcher<Isa>(product));
}

template <class Isa>
constexpr Int8Kernel make_kernel(void (*multiply)(const Int8Product&) = multiply_int8<Isa>) {
  return {.panel_width = Isa::kVectors * Isa::kLanes,
          .coarse_group_size = Isa::kCoarseGroupSize,
          .range = Isa::kRange,
          .multiply = multiply,
          .multiply_int4 = [](const Int4Product& product) {
            multiply_int4_in_tiles(product, Prefetcher<Isa>(product));
          }};
}

}  // namespace stillframe::cpu
