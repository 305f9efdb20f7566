#pragma once

// The innermost loop of an int8 product. Each instruction set's file is compiled with its own
// flags, so this header must bring in no inline function: the linker could keep that file's copy
// for callers on any processor.

#include <cstdint>

namespace stillframe::cpu {

/// What both sides of a product are rounded to, so that none of a kernel's sums can overflow.
struct LevelRange {
  /// Levels lie within ±max. Those of a panel are stored as level + max, because x86 multiplies an
  /// unsigned byte by a signed one.
  int max;
  /// Whether the kernel sums a group in 16 bits, as two halves: inputs 0 and 1 of every four, and
  /// inputs 2 and 3. The levels of each half then make a vector no longer than kMaxHalfLength, so
  /// by Cauchy and Schwarz the true sum fits. What wraps around on the way comes right at the end.
  bool is_narrow;
};

inline constexpr int kMaxHalfLength = 181;
static_assert(kMaxHalfLength * kMaxHalfLength <= INT16_MAX);

inline constexpr LevelRange kNarrowRange{.max = 90, .is_narrow = true};
// vpmaddubsw adds two products, and saturates where vpaddw would wrap.
static_assert(2 * (2 * kNarrowRange.max) * kNarrowRange.max <= INT16_MAX);

/// What turns the levels of one group of inputs, in one row, back into numbers.
struct GroupScale {
  float step;  ///< The value of one level.
  /// Where the sum starts: -max * the sum of the levels, which cancels the panel's offset. If it is
  /// narrow, that of each half in 16 bits.
  std::int32_t correction;
};

struct Int8Product {
  int rows;
  int groups;
  int group_size;
  const std::int8_t* levels;  ///< [rows, level_stride], which begin with the groups.
  std::int64_t level_stride;
  const GroupScale* scales;  ///< [groups, scale_stride], a row to a column.
  std::int64_t scale_stride;
  /// For each group: bytes as [group_size / 4, panel_width, 4], then panel_width float steps.
  const std::uint8_t* panel;
  bool fetches_ahead;  ///< Whether the bytes after it are likely to be wanted, and far away.
  float* sums;         ///< The result: [rows, panel_width]
  bool adds_to_sums = false;
  /// Runs of panel_width floats that the caller wants next, to be fetched along with those.
  const float* const* places = nullptr;
  int place_count = 0;
};

struct Int8Kernel {
  int panel_width;
  /// Enough inputs that applying their scale costs little. Groups are half this in a narrow range.
  int coarse_group_size;
  LevelRange range;
  void (*multiply)(const Int8Product&);
};

extern const Int8Kernel portable_kernel;
extern const Int8Kernel avx2_kernel;
extern const Int8Kernel avx_vnni_kernel;
extern const Int8Kernel avx512_kernel;
extern const Int8Kernel avx512_vnni_kernel;

}  // namespace stillframe::cpu
