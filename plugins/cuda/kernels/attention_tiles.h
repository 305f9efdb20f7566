#pragma once

// How the host tells the attention kernels what to do.
//
// The query heads that share a KV head are packed into consecutive rows of a tile, so that they
// share the keys that a block loads: row r is head r % group of that group, for query r / group.

#include "view.h"

namespace stillframe::cuda {

inline constexpr int kMaxHeadSize = 512;
/// Wider heads fit neither the registers nor the shared memory of the tensor cores' kernel.
inline constexpr int kMaxTiledHeadSize = 256;

/// A stretch is this many keys that are contiguous in the store. A page is one or more stretches.
inline constexpr int kStretch = 16;

/// A tall tile reads each key half as often, but needs twice the registers.
inline constexpr int kShortTile = 64;
inline constexpr int kTallTile = 128;
inline constexpr int kMaxTallHeadSize = 128;

/// The width that a head is padded to.
constexpr int tile_width(int head_size) {
  if (head_size <= 64) return 64;
  if (head_size <= 80) return 80;
  return head_size <= kMaxTallHeadSize ? kMaxTallHeadSize : kMaxTiledHeadSize;
}

/// A step is 64 keys where registers and shared memory allow it.
constexpr int step_keys(int width, int rows) { return width * rows <= 80 * kTallTile ? 64 : 32; }

/// A row in shared memory is an odd number of runs, so that ldmatrix has no bank conflicts.
constexpr int tile_pitch(int width) { return width + kVectorWidth; }

/// For the queries, and for two steps of keys and values.
constexpr int tile_shared_bytes(int width, int rows) {
  return (rows + 4 * step_keys(width, rows)) * tile_pitch(width) * static_cast<int>(sizeof(Bf16));
}

/// The work of one thread block for each KV head: some rows of a sequence, and some of its keys.
struct alignas(16) AttentionTile {
  int first_row;
  int rows;
  int first_key;
  int last_key;
  int first_stretch;  ///< The index of the stretch with the sequence's key 0.
  /// If these rows' keys are split over several tiles, row i writes a partial result, whose
  /// index is first_partial + i * parts.
  int parts = 1;
  int first_partial = 0;
};

/// A row whose result is to be merged from consecutive partials.
struct SplitRow {
  int row;
  int parts;
  int first_partial;
};

}  // namespace stillframe::cuda
