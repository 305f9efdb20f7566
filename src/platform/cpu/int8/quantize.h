#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {

/// Rows are rotated in blocks of this many inputs, and padded with zeros to whole blocks.
inline constexpr int kRotationSize = 64;
inline constexpr int kMaxGroupSize = 1024;

/// How a row is cut into groups that each have one scale. `size` is a multiple of half a block, and
/// the depth is whole blocks.
struct Grouping {
  int count;
  int size;

  int depth() const { return count * size; }
};

/// Multiplies an input before the Hadamard transform. The 1/8 makes the transform orthonormal. The
/// random sign keeps a block of similar values from ending up in a single coefficient.
inline float rotation_factor(int input) {
  constexpr std::uint64_t kSigns = 0x9E3779B97F4A7C15;
  return kSigns >> input % kRotationSize & 1 ? -0.125F : 0.125F;
}

struct RowFormat {
  int width;
  Grouping grouping;
  QuantRange range;
  const float* factors;  ///< [depth]: each input's `rotation_factor`, times any gain.
};

/// Rotates a row and quantizes it.
///
/// Trained models carry a few channels that are far larger than the rest, and a scale that fits
/// those would round the rest away. As in QuaRot, a Hadamard rotation spreads each over its block.
/// Weights and activations get the same rotation, which leaves their dot products as they were.
void quantize_row(const float* x, const RowFormat& format, std::int8_t* levels, GroupScale* scales,
                  std::ptrdiff_t scale_stride = 1);

/// Quantizes a row in blocks of kInt4BlockSize, with no rotation. `order` lists the columns to
/// take, unless it is empty.
void quantize_blocks(std::span<const float> x, std::span<const int> order, std::int8_t* levels,
                     BlockScale* scales);

}  // namespace stillframe::cpu
