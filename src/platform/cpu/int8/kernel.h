#pragma once

// The interface of the int8 matrix product's microkernels. Values are quantized in groups: each is
// an int8 (its "level") times its group's scale (the "step" between two levels). Weights are packed
// in panels, which are strips of a few vectors' worth of output columns.
//
// Each instruction set has its own kernel, because Highway 1.0 has no 8-bit multiply-add. The
// kernels apply each group's scales as they accumulate, which Debian's oneDNN cannot. None uses
// AMX.
//
// Those files are compiled with their own flags, so this header must bring in no inline function:
// the linker could keep such a file's copy of it for callers on any processor.

#include <cstdint>

namespace stillframe::cpu {

/// What both sides of a product are rounded to, so that none of a kernel's sums can overflow.
struct QuantRange {
  /// Levels lie within ±max. Those of a panel are stored as level + max, because x86 multiplies an
  /// unsigned byte by a signed one.
  int max;
  /// Whether the kernel accumulates in 16 bits, which saves one instruction in three on a processor
  /// without VNNI. It then sums a group as two halves: inputs 0 and 1 of every four, and inputs 2
  /// and 3. The step is chosen so that the levels of each half, as a vector, have a Euclidean
  /// length of at most kMaxHalfLength. By the Cauchy-Schwarz inequality, the dot product of two
  /// such vectors fits in 16 bits, whatever the inputs. Partial sums may wrap, but the total is
  /// right.
  bool is_narrow;
  /// What the kernel takes off each byte of a panel: 128 if it can multiply only signed bytes.
  int bias = 0;
};

inline constexpr int kMaxHalfLength = 181;
static_assert(kMaxHalfLength * kMaxHalfLength <= INT16_MAX);

inline constexpr QuantRange kNarrowRange{.max = 90, .is_narrow = true};
// vpmaddubsw saturates instead of wrapping, so its sum of two products must fit by itself.
static_assert(2 * (2 * kNarrowRange.max) * kNarrowRange.max <= INT16_MAX);

/// Dequantizes one group of one row.
struct GroupScale {
  float step;  ///< The value of one level.
  /// The accumulator's starting value: (bias - zero point) * the sum of the levels, which cancels
  /// the offset of the panel's bytes. For a narrow range it is two 16-bit values, one per half.
  std::int32_t correction;
};

struct Int8Product {
  int rows;
  int groups;
  int group_size;
  const std::int8_t* levels;  ///< The left operand: [rows, level_stride].
  std::int64_t level_stride;
  const GroupScale* scales;  ///< [groups, scale_stride], with a column for each row.
  std::int64_t scale_stride;
  /// The right operand. For each group: bytes as [group_size / 4, panel_width, 4], then panel_width
  /// float steps.
  const std::uint8_t* panel;
  bool prefetches_weights;  ///< Whether to prefetch what follows the panel, as for weights.
  float* sums;              ///< The result: [rows, panel_width]
  bool adds_to_sums = false;
  /// Also to be prefetched: runs of panel_width floats that the caller will touch next.
  const float* const* prefetch_rows = nullptr;
  int prefetch_row_count = 0;
};

/// The inputs that share one activation scale in a product with 4-bit weights. So few fit a 16-bit
/// sum, whatever their levels.
inline constexpr int kInt4BlockSize = 32;
static_assert(kInt4BlockSize / 2 * 15 * 127 <= INT16_MAX);

/// Dequantizes one block of activations.
struct BlockScale {
  float step;
  float sum;  ///< Of the block's rounded values. It multiplies the weights' offset.
};

/// As `Int8Product`, with weights of 4 bits. A group of them is whole blocks of the activations.
struct Int4Product {
  int rows;
  int groups;
  int group_size;
  const std::int8_t* levels;  ///< [rows, level_stride]
  std::int64_t level_stride;
  const BlockScale* scales;  ///< [rows, level_stride / kInt4BlockSize]
  /// For each group: panel_width steps and as many offsets in float16, and then bytes as
  /// [group_size / 8, panel_width, 4]. Of eight inputs, the first four are in the low nibbles.
  const std::uint8_t* panel;
  float* sums;  ///< [rows, panel_width]. The product is added to it.
  const float* const* prefetch_rows = nullptr;
  int prefetch_row_count = 0;
};

struct Int8Kernel {
  int panel_width;
  /// The largest group for Precision::kCoarse, big enough that applying its scale costs little. A
  /// narrow range halves it.
  int coarse_group_size;
  QuantRange range;
  void (*multiply)(const Int8Product&);
  void (*multiply_int4)(const Int4Product&);
};

/// Whether this processor reads memory faster from several 4 KiB pages at once than in order. An
/// Intel core does. An AMD core that does so loses two fifths of its bandwidth.
bool prefers_interleaved_pages();

extern const Int8Kernel portable_kernel;
extern const Int8Kernel avx2_kernel;
extern const Int8Kernel avx_vnni_kernel;
extern const Int8Kernel avx512_kernel;
extern const Int8Kernel avx512_vnni_kernel;
extern const Int8Kernel neon_kernel;
extern const Int8Kernel dotprod_kernel;
extern const Int8Kernel i8mm_kernel;

}  // namespace stillframe::cpu
