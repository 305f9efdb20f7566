#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/cpu/int8/kernel.h"
#include "platform/cpu/paged_store.h"

namespace stillframe::cpu {

inline constexpr int kMaxPanelWidth = 64;
/// Keys whose weights share a scale, for one query. So do their values, in one channel.
inline constexpr int kKeyGroupSize = 128;

/// The keys and values of one head of one sequence, as the left sides of two products.
struct RoundedHead {
  int keys;
  int size;

  /// [size]. Each channel of the keys is centred, which no softmax notices, and divided by its
  /// spread, which the queries are multiplied by.
  float* spreads = nullptr;
  GroupScale* key_scales = nullptr;  ///< [padded keys]
  /// [groups, size + 1]. The last channel is all ones, and so gives the sum of the weights.
  GroupScale* value_scales = nullptr;
  std::int8_t* key_levels = nullptr;    ///< [padded keys, size]
  std::int8_t* value_levels = nullptr;  ///< [size + 1, padded keys]

  int groups() const { return ceil_div(keys, kKeyGroupSize); }
  std::ptrdiff_t padded_keys() const { return groups() * kKeyGroupSize; }
};

void round_head(const PagedStore& store, int head, std::span<const int> pages, LevelRange range,
                const RoundedHead& out);

/// Up to a panel's width of queries, over one head.
struct QueryPanel {
  std::span<const float* const> queries;  ///< Each [head size]
  std::span<float* const> outs;
  float scale;
  std::uint8_t* scratch;  ///< Of `scratch_bytes`, on a cache line.

  static std::size_t scratch_bytes(int groups, int panel_width) {
    return std::size_t{kKeyGroupSize + 2 * sizeof(float)} * groups * panel_width;
  }
};

void attend_panel(const QueryPanel& panel, const RoundedHead& head, const Int8Kernel& kernel);

}  // namespace stillframe::cpu
