#include "platform/cpu/int8/arm/neon_vectors.h"
#include "platform/cpu/int8/tile.h"

namespace stillframe::cpu {
namespace {

struct I8mm : NeonVectors<I8mm> {
  static constexpr int kRows = 6;
  static constexpr QuantRange kRange{.max = 127, .is_narrow = false};

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    return vusdotq_s32(sums, vreinterpretq_u8_s32(weights), vreinterpretq_s8_s32(levels));
  }
};

using Ints = I8mm::Ints;
constexpr int kVectors = I8mm::kVectors;
constexpr int kWidth = kVectors * I8mm::kLanes;
constexpr int kInputsToAStep = 8;

/// USMMLA multiplies eight inputs of two columns by those of two rows: twice the work of a dot
/// product. So this tile takes rows in pairs, and leaves an odd one to the common tile.
template <int Pairs = I8mm::kRows / 2>
void multiply_in_pairs(const Int8Product& product, Prefetcher<I8mm> prefetcher, int row = 0) {
  const std::int64_t stride = product.level_stride;
  for (; row + 2 * Pairs <= product.rows; row += 2 * Pairs) {
    const std::uint8_t* panel = product.panel;
    const std::int8_t* levels = product.levels + row * stride;
    const GroupScale* scales = product.scales + row;

    for (int group = 0; group < product.groups; ++group, scales += product.scale_stride) {
      // For each vector of columns, its first two and its last two, each as [column, row].
      Ints sums[Pairs][kVectors][2]{};
#pragma nounroll
      for (int input = 0; input < product.group_size; input += kInputsToAStep) {
        if (input % I8mm::kInputsToATurn == 0) prefetcher.take_turn();
        int8x16_t rows[Pairs];
        for (int p = 0; p < Pairs; ++p) {
          rows[p] =
              vcombine_s8(vld1_s8(levels + 2 * p * stride), vld1_s8(levels + (2 * p + 1) * stride));
        }
        for (int v = 0; v < kVectors; ++v) {
          const std::uint8_t* const first_four = panel + 4 * v * I8mm::kLanes;
          const int32x4x2_t columns =
              vzipq_s32(I8mm::load(first_four), I8mm::load(first_four + 4 * kWidth));
          for (int half = 0; half < 2; ++half) {
            const uint8x16_t weights = vreinterpretq_u8_s32(columns.val[half]);
            for (int p = 0; p < Pairs; ++p) {
              sums[p][v][half] = vusmmlaq_s32(sums[p][v][half], weights, rows[p]);
            }
          }
        }
        levels += kInputsToAStep;
        panel += kInputsToAStep * kWidth;
      }

      const auto* weight_steps = reinterpret_cast<const float*>(panel);
      const bool is_first = group == 0 && !product.adds_to_sums;
#pragma unroll
      for (int r = 0; r < 2 * Pairs; ++r) {
        for (int v = 0; v < kVectors; ++v) {
          const Ints own = vuzpq_s32(sums[r / 2][v][0], sums[r / 2][v][1]).val[r % 2];
          I8mm::add_scaled(own + scales[r].correction, scales[r].step,
                           weight_steps + v * I8mm::kLanes, is_first,
                           product.sums + (row + r) * kWidth + v * I8mm::kLanes);
        }
      }
      panel += kWidth * sizeof(float);
    }
  }
  if constexpr (Pairs > 1) {
    multiply_in_pairs<Pairs - 1>(product, prefetcher, row);
  } else {
    multiply_in_tiles<I8mm, 1>(product, prefetcher, row);
  }
}

void multiply(const Int8Product& product) {
  const Prefetcher<I8mm> prefetcher(product);
  if (product.group_size % kInputsToAStep != 0) return multiply_in_tiles(product, prefetcher);
  multiply_in_pairs(product, prefetcher);
}

}  // namespace

const Int8Kernel i8mm_kernel = make_kernel<I8mm>(multiply);

}  // namespace stillframe::cpu
