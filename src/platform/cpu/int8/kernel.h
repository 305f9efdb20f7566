#pragma once

// The innermost loop of an int8 product. Each instruction set's file is compiled with its own
// flags, so this header must bring in no inline function: the linker could keep that file's copy
// for callers on any processor.

#include <cstdint>

namespace stillframe::cpu {

/// Weights are stored unsigned, as level + kWeightOffset, because x86 multiplies an unsigned byte
/// by a signed one.
inline constexpr int kWeightOffset = 128;

/// What turns the levels of one group of inputs, in one row, back into numbers.
struct GroupScale {
  float step;               ///< The value of one level.
  std::int32_t correction;  ///< -kWeightOffset * the sum of the levels: cancels the offset.
};

struct Int8Product {
  int rows;
  int groups;
  int group_size;
  const std::int8_t* levels;  ///< [rows, groups, group_size]
  const GroupScale* scales;   ///< [rows, groups]
  /// For each group: bytes as [group_size / 4, panel_width, 4], then panel_width float steps.
  const std::uint8_t* panel;
  float* sums;  ///< The result: [rows, panel_width]
};

struct Int8Kernel {
  int panel_width;
  int max_level;  ///< Of activations. With it, no sum can saturate whatever the weights are.
  void (*multiply)(const Int8Product&);
};

extern const Int8Kernel portable_kernel;
extern const Int8Kernel avx2_kernel;
extern const Int8Kernel avx_vnni_kernel;
extern const Int8Kernel avx512_vnni_kernel;

}  // namespace stillframe::cpu
