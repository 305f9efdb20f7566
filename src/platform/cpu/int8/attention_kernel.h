#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/paged_store.h"

namespace stillframe::cpu {

inline constexpr int kMaxPanelWidth = 64;
/// This many keys share a scale for one query's softmax weights, and for one channel of the values.
inline constexpr int kKeyGroupSize = 128;

/// The quantized keys and values of one head of one sequence: the left operands of both products.
struct RoundedHead {
  int keys;
  int size;

  /// [size]: each key channel's standard deviation. Keys are centred and divided by it, so that
  /// outlier channels do not swamp the others. Centring adds a constant to a query's scores, which
  /// the softmax ignores, and the queries are multiplied by the same deviations.
  float* spreads = nullptr;
  GroupScale* key_scales = nullptr;  ///< [padded keys]
  /// [groups, size + 1]. The last channel is all ones, so the product also gives the softmax's sum.
  GroupScale* value_scales = nullptr;
  std::int8_t* key_levels = nullptr;    ///< [padded keys, size]
  std::int8_t* value_levels = nullptr;  ///< [size + 1, padded keys]

  int groups() const { return ceil_div(keys, kKeyGroupSize); }
  std::ptrdiff_t padded_keys() const { return groups() * kKeyGroupSize; }
};

void round_head(const PagedStore& store, int head, std::span<const int> pages, QuantRange range,
                const RoundedHead& out);

/// Up to a panel's width of queries, over one head.
struct QueryPanel {
  std::span<const float* const> queries;  ///< Each [head size]
  std::span<float* const> outs;
  float scale;
  std::uint8_t* scratch;  ///< `scratch_bytes` long, and aligned to a cache line.

  static std::size_t scratch_bytes(int groups, int panel_width) {
    return std::size_t{kKeyGroupSize + 2 * sizeof(float)} * groups * panel_width;
  }
};

void attend_panel(const QueryPanel& panel, const RoundedHead& head, const Int8Kernel& kernel);

}  // namespace stillframe::cpu
