#pragma once

#include <cstring>

#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/int8/prefetcher.h"

namespace stillframe::cpu {

/// The microkernel for 4-bit weights. Beside what tile.h lists, `Isa` gives the tile's height
/// (kInt4Rows), a vector of floats (Floats), shift_right(words, bits), load_halves(bytes) and
/// to_floats(sums).
template <class Isa, int Rows = Isa::kInt4Rows>
void multiply_int4_in_tiles(const Int4Product& product, Prefetcher<Isa> prefetcher, int row = 0) {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  constexpr int kVectors = Isa::kVectors;
  constexpr int kWidth = kVectors * Isa::kLanes;
  constexpr int kHalfBytes = 2;
  const std::int64_t stride = product.level_stride;
  const std::int64_t scale_stride = stride / kInt4BlockSize;
  const Ints nibble = Isa::broadcast(0x0F0F0F0F);

  for (; row + Rows <= product.rows; row += Rows) {
    const std::uint8_t* panel = product.panel;
    const std::int8_t* levels = product.levels + row * stride;
    const BlockScale* scales = product.scales + row * scale_stride;
    auto* const out = reinterpret_cast<Floats*>(product.sums + row * kWidth);

    for (int group = 0; group < product.groups; ++group) {
      const std::uint8_t* const steps = panel;
      const std::uint8_t* const offsets = steps + kWidth * kHalfBytes;
      panel = offsets + kWidth * kHalfBytes;
      for (int done = 0; done < product.group_size; done += kInt4BlockSize, ++scales) {
        prefetcher.take_turn();
        Ints sums[Rows][kVectors]{};
#pragma nounroll
        for (int input = 0; input < kInt4BlockSize; input += 8, panel += 4 * kWidth) {
          for (int half = 0; half < 2; ++half, levels += 4) {
            Ints weights[kVectors];
            for (int v = 0; v < kVectors; ++v) {
              weights[v] =
                  Isa::shift_right(Isa::load(panel + 4 * v * Isa::kLanes), 4 * half) & nibble;
            }
            for (int r = 0; r < Rows; ++r) {
              std::int32_t four_levels;
              std::memcpy(&four_levels, levels + r * stride, sizeof four_levels);
              const Ints inputs = Isa::broadcast(four_levels);
              for (int v = 0; v < kVectors; ++v) {
                sums[r][v] = Isa::add_dots(sums[r][v], weights[v], inputs);
              }
            }
          }
        }
        for (int v = 0; v < kVectors; ++v) {
          const Floats step = Isa::load_halves(steps + v * Isa::kLanes * kHalfBytes);
          const Floats offset = Isa::load_halves(offsets + v * Isa::kLanes * kHalfBytes);
          for (int r = 0; r < Rows; ++r) {
            const BlockScale& scale = scales[r * scale_stride];
            Floats& total = out[r * kVectors + v];
            total = Isa::to_floats(Isa::widen(sums[r][v])) * (step * scale.step) +
                    (offset * scale.sum + total);
          }
        }
      }
    }
  }
  if constexpr (Rows > 1) multiply_int4_in_tiles<Isa, Rows - 1>(product, prefetcher, row);
}

}  // namespace stillframe::cpu
