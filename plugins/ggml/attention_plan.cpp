#include "attention_plan.h"

#include <algorithm>
#include <cmath>

namespace stillframe::ggml {
namespace {

constexpr int kTileRows = 1024;
/// With a mask, a tile is paid for in full, though each of its rows sees only some of its keys.
constexpr int kMaskedTileRows = 256;
/// Bounds the copy of the keys and values that several tiles are gathered into.
constexpr int kMostBatchedKeys = 16 << 10;

/// Consecutive queries of one sequence, and the keys from the lowest to the highest that they see.
struct Tile {
  const std::int32_t* pages;
  std::span<const StillframeKeyRange> visible;
  int first_key;
  int keys;
};

bool see_alike(std::span<const StillframeKeyRange> ranges) {
  return std::ranges::all_of(ranges, [&](StillframeKeyRange range) {
    return range.first == ranges.front().first && range.last == ranges.front().last;
  });
}

std::vector<Tile> cut_into_tiles(std::span<const StillframeSequence> sequences) {
  std::vector<Tile> tiles;
  for (const StillframeSequence& sequence : sequences) {
    std::span rest(sequence.visible, sequence.query_count);
    const std::size_t height = see_alike(rest) ? kTileRows : kMaskedTileRows;
    while (!rest.empty()) {
      const std::span visible = rest.first(std::min(height, rest.size()));
      const int first = std::ranges::min(visible, {}, &StillframeKeyRange::first).first;
      const int last = std::ranges::max(visible, {}, &StillframeKeyRange::last).last;
      tiles.push_back({sequence.pages, visible, first, last - first + 1});
      rest = rest.subspan(visible.size());
    }
  }
  return tiles;
}

/// The first tiles, as many as should share a pass. Those of one query do, which a step of
/// generation has many of, as long as padding them to one length at most doubles the work.
std::span<const Tile> next_batch(std::span<const Tile> tiles) {
  int count = 0;
  int longest = 0;
  int total = 0;
  for (const Tile& tile : tiles) {
    longest = std::max(longest, tile.keys);
    total += tile.keys;
    const int padded = longest * (count + 1);
    if (tile.visible.size() > 1 || padded > std::min(2 * total, kMostBatchedKeys)) break;
    ++count;
  }
  return tiles.first(std::max(count, 1));
}

std::vector<std::int32_t> slots_of(std::span<const Tile> batch, int keys, int page_size) {
  std::vector<std::int32_t> slots;
  slots.reserve(batch.size() * keys);
  for (const Tile& tile : batch) {
    for (int i = 0; i < keys; ++i) {
      const int key = tile.first_key + std::min(i, tile.keys - 1);
      slots.push_back(tile.pages[key / page_size] * page_size + key % page_size);
    }
  }
  return slots;
}

std::vector<ggml_fp16_t> mask_of(std::span<const Tile> batch, int keys) {
  const auto sees_all = [&](const Tile& tile) {
    return tile.keys == keys && see_alike(tile.visible);
  };
  if (std::ranges::all_of(batch, sees_all)) return {};
  std::vector<ggml_fp16_t> mask(batch.size() * batch.front().visible.size() * keys,
                                ggml_fp32_to_fp16(-INFINITY));
  auto row = mask.begin();
  for (const Tile& tile : batch) {
    for (const auto [first, last] : tile.visible) {
      std::fill_n(row + (first - tile.first_key), last - first + 1, ggml_fp32_to_fp16(0));
      row += keys;
    }
  }
  return mask;
}

}  // namespace

std::vector<AttentionPass> plan_attention(std::span<const StillframeSequence> sequences,
                                          int page_size) {
  const std::vector<Tile> tiles = cut_into_tiles(sequences);
  std::vector<AttentionPass> passes;
  int first_row = 0;
  for (std::span<const Tile> rest = tiles; !rest.empty();) {
    const std::span<const Tile> batch = next_batch(rest);
    const int keys = std::ranges::max(batch, {}, &Tile::keys).keys;
    passes.push_back({.first_row = first_row,
                      .rows = static_cast<int>(batch.front().visible.size()),
                      .tiles = static_cast<int>(batch.size()),
                      .keys = keys,
                      .slots = slots_of(batch, keys, page_size),
                      .mask = mask_of(batch, keys)});
    first_row += passes.back().rows * passes.back().tiles;
    rest = rest.subspan(batch.size());
  }
  return passes;
}

}  // namespace stillframe::ggml
