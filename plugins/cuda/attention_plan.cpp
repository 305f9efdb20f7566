#include "attention_plan.h"

#include <algorithm>
#include <tuple>

#include "view.h"

namespace stillframe::cuda {
namespace {

using Tiles = std::vector<AttentionTile>;

constexpr int kLongestStep = 64;  // Keys are split at multiples of this.
/// With fewer keys than this for each row of a part, writing and merging the partial results would
/// cost more than splitting saves.
constexpr int kLeastKeysPerRow = 8;

int start_of(const AttentionTile& tile) { return tile.first_key / kStretch * kStretch; }

int steps_of(const AttentionTile& tile) {
  return ceil_div(tile.last_key + 1 - start_of(tile), kLongestStep);
}

std::int64_t steps_of_all(const Tiles& tiles) {
  std::int64_t steps = 0;
  for (const AttentionTile& tile : tiles) steps += steps_of(tile);
  return steps;
}

/// Each tile gets the keys from the lowest to the highest that any of its rows sees.
Tiles cut_rows(std::span<const StillframeSequence> sequences, AttentionShape shape, int height) {
  Tiles tiles;
  int first_row = 0;
  int first_stretch = 0;
  for (const StillframeSequence& sequence : sequences) {
    const int rows = sequence.query_count * shape.group;
    for (int row = 0; row < rows; row += height) {
      const int end = std::min(row + height, rows);
      const std::span ranges(sequence.visible + row / shape.group,
                             sequence.visible + ceil_div(end, shape.group));
      tiles.push_back({.first_row = first_row + row,
                       .rows = end - row,
                       .first_key = std::ranges::min(ranges, {}, &StillframeKeyRange::first).first,
                       .last_key = std::ranges::max(ranges, {}, &StillframeKeyRange::last).last,
                       .first_stretch = first_stretch});
    }
    first_row += rows;
    first_stretch += sequence.page_count * (shape.page_size / kStretch);
  }
  return tiles;
}

/// Tall tiles are faster if they fill the card, and if their rows mostly see the same keys.
void choose_tiles(std::span<const StillframeSequence> sequences, AttentionShape shape,
                  int multiprocessors, AttentionPlan& plan) {
  plan.tile_rows = kShortTile;
  plan.tiles = cut_rows(sequences, shape, kShortTile);
  if (shape.head_size > kMaxTallHeadSize) return;
  Tiles tall = cut_rows(sequences, shape, kTallTile);
  const bool fills_card = std::ssize(tall) * shape.heads >= multiprocessors;
  const bool wastes_little =
      4 * steps_of_all(tall) * kTallTile <= 5 * steps_of_all(plan.tiles) * kShortTile;
  if (fills_card && wastes_little) {
    plan.tile_rows = kTallTile;
    plan.tiles = std::move(tall);
  }
}

/// Split-KV, as in flash-decoding: a tile with more than a block's fair share of the work has its
/// keys split over several blocks. So decoding one sequence, a single tile, still fills the card.
void split_keys(int blocks_per_head, AttentionPlan& plan) {
  const std::int64_t share = ceil_div(steps_of_all(plan.tiles), blocks_per_head);
  Tiles parts;
  for (const AttentionTile& tile : plan.tiles) {
    const int steps = steps_of(tile);
    const int worthwhile = steps / ceil_div(tile.rows * kLeastKeysPerRow, kLongestStep);
    const int count =
        std::max(std::min(static_cast<int>((steps + share - 1) / share), worthwhile), 1);
    const auto boundary = [&](int part) {
      return start_of(tile) + static_cast<int>(std::int64_t{steps} * part / count) * kLongestStep;
    };
    for (int i = 0; i < count; ++i) {
      AttentionTile& part = parts.emplace_back(tile);
      part.first_key = std::max(tile.first_key, boundary(i));
      part.last_key = std::min(tile.last_key, boundary(i + 1) - 1);
      part.parts = count;
      part.first_partial = plan.partials + i;
    }
    if (count == 1) continue;
    for (int row = 0; row < tile.rows; ++row) {
      plan.split_rows.push_back({tile.first_row + row, count, plan.partials});
      plan.partials += count;
    }
  }
  plan.tiles = std::move(parts);
}

/// The blocks that the card runs at once. Registers leave room for two on a multiprocessor, but on
/// an A100 or a consumer card, shared memory may hold only one.
int resident_blocks(const Card& card, int head_size, int tile_rows) {
  constexpr int kReservedBytes = 1 << 10;  // The driver's, for each block.
  const int block_bytes = tile_shared_bytes(tile_width(head_size), tile_rows) + kReservedBytes;
  return card.multiprocessors * std::clamp(card.shared_bytes / block_bytes, 1, 2);
}

}  // namespace

AttentionPlan plan_attention(std::span<const StillframeSequence> sequences, AttentionShape shape,
                             const Card& card) {
  AttentionPlan plan;
  choose_tiles(sequences, shape, card.multiprocessors, plan);
  split_keys(std::max(resident_blocks(card, shape.head_size, plan.tile_rows) / shape.heads, 1),
             plan);
  std::ranges::sort(plan.tiles, {}, [](const AttentionTile& tile) {
    return std::tuple(-steps_of(tile), tile.first_row, tile.first_key);
  });

  for (const StillframeSequence& sequence : sequences) {
    plan.visible.insert(plan.visible.end(), sequence.visible,
                        sequence.visible + sequence.query_count);
    for (const int page : std::span(sequence.pages, sequence.page_count)) {
      for (int slot = 0; slot < shape.page_size; slot += kStretch) {
        plan.stretches.push_back(page * shape.page_size + slot);
      }
    }
  }
  return plan;
}

}  // namespace stillframe::cuda
