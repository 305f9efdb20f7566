#pragma once

#include <cstdint>

#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {

/// Rows are rotated in blocks of this many inputs, and padded with zeros to whole blocks.
inline constexpr int kRotationSize = 64;
inline constexpr int kMaxGroupSize = 1024;

/// How a row is cut into groups that each have one scale. `size` is a multiple of kRotationSize.
struct Grouping {
  int count;
  int size;

  int depth() const { return count * size; }
};

/// Rotates a row and rounds it to levels within ±max_level.
///
/// Trained models carry a few channels that are far larger than the rest, and a scale that fits
/// those would round the rest away. A Hadamard rotation spreads each over its whole block. Weights
/// and activations get the same rotation, which leaves their dot products as they were.
void quantize_row(const float* x, int width, Grouping grouping, int max_level, std::int8_t* levels,
                  GroupScale* scales);

}  // namespace stillframe::cpu
