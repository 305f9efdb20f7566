#pragma once

#include <cstring>

#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {

/// The loop that all instruction sets share. `Isa` gives the tile's shape (kRows, kVectors), a
/// vector of 32-bit sums (Ints, kLanes), and:
///   broadcast(word), load(bytes)
///   add_dots(sums, weights, levels): each lane plus the dot product of its four bytes of each
///   add_scaled(sums, step, weight_steps, first, out): out = (first ? 0 : out) + sums * both steps
template <class Isa, bool FetchesAhead, int Rows = Isa::kRows>
void multiply_in_tiles(const Int8Product& product, int row = 0) {
  using Ints = typename Isa::Ints;
  constexpr int kVectors = Isa::kVectors;
  constexpr int kWidth = kVectors * Isa::kLanes;
  const int groups = product.groups;
  const int group_size = product.group_size;
  const std::int64_t depth = groups * group_size;

  // Only a panel's first tile waits for memory, which matters when there are few. Each then fetches
  // its share of the panel that comes next, so that the memory and the arithmetic overlap.
  const std::int64_t panel_bytes = kWidth * (depth + groups * sizeof(float));
  const int tiles = (product.rows + Isa::kRows - 1) / Isa::kRows;
  const int fetch_step = 4 * kWidth / tiles + 1;

  for (; row + Rows <= product.rows; row += Rows) {
    const std::uint8_t* ahead =
        product.panel + panel_bytes + panel_bytes * (row / Isa::kRows) / tiles;
    const std::int8_t* levels = product.levels + row * depth;
    const GroupScale* scales = product.scales + row * groups;
    const std::uint8_t* panel = product.panel;
    float* out = product.sums + row * kWidth;

    for (int group = 0; group < groups; ++group) {
      Ints sums[Rows][kVectors];
      for (int r = 0; r < Rows; ++r) {
        for (Ints& sum : sums[r]) sum = Isa::broadcast(scales[r * groups + group].correction);
      }
      for (const std::int8_t* end = levels + group_size; levels != end; levels += 4) {
        if constexpr (FetchesAhead) __builtin_prefetch(ahead += fetch_step, 0, 2);
        Ints weights[kVectors];
        for (int v = 0; v < kVectors; ++v, panel += 4 * Isa::kLanes) weights[v] = Isa::load(panel);
        for (int r = 0; r < Rows; ++r) {
          std::int32_t four_levels;
          std::memcpy(&four_levels, levels + r * depth, sizeof four_levels);
          const Ints inputs = Isa::broadcast(four_levels);
          for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = Isa::add_dots(sums[r][v], weights[v], inputs);
          }
        }
      }
      const auto* weight_steps = reinterpret_cast<const float*>(panel);
      for (int r = 0; r < Rows; ++r) {
        const float step = scales[r * groups + group].step;
        for (int v = 0; v < kVectors; ++v) {
          Isa::add_scaled(sums[r][v], step, weight_steps + v * Isa::kLanes, group == 0,
                          out + r * kWidth + v * Isa::kLanes);
        }
      }
      panel += kWidth * sizeof(float);
    }
  }
  if constexpr (Rows > 1) multiply_in_tiles<Isa, FetchesAhead, Rows - 1>(product, row);
}

template <class Isa>
constexpr Int8Kernel make_kernel() {
  return {.panel_width = Isa::kVectors * Isa::kLanes,
          .max_level = Isa::kMaxLevel,
          .multiply = [](const Int8Product& product) {
            product.rows <= 6 * Isa::kRows ? multiply_in_tiles<Isa, true>(product)
                                           : multiply_in_tiles<Isa, false>(product);
          }};
}

}  // namespace stillframe::cpu
