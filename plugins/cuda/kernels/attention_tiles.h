#pragma once

// How the host tells the attention kernels what to do.
//
// The query heads that share one of the store's heads are laid under each other, so that they share
// the keys that a block loads: row r is head r % group of that group, in query r / group.

namespace stillframe::cuda {

inline constexpr int kMaxHeadSize = 256;

/// Keys that lie side by side in the store. A page is one or more of these.
inline constexpr int kStretch = 16;

/// A tall tile reads each key half as often, but needs twice the registers.
inline constexpr int kShortTile = 64;
inline constexpr int kTallTile = 128;
inline constexpr int kMaxTallHeadSize = 128;

/// One block's work, for each of the store's heads: some rows of a sequence, and some of its keys.
struct alignas(16) AttentionTile {
  int first_row;
  int rows;
  int first_key;
  int last_key;
  int first_stretch;  ///< That of the sequence's key 0.
  /// If these rows' keys are split over several tiles, row i leaves its result as the partial
  /// first_partial + i * parts.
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
