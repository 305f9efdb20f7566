#pragma once

#include <span>
#include <vector>

#include "card.h"
#include "kernels/attention_tiles.h"
#include "stillframe/plugin.h"

namespace stillframe::cuda {

struct AttentionShape {
  int heads;  ///< KV heads.
  int group;  ///< Query heads for each KV head.
  int head_size;
  int page_size;
};

/// Divides one call of paged attention among thread blocks. Each pair of a query and a key that it
/// attends to is in exactly one tile.
struct AttentionPlan {
  int tile_rows = 0;
  std::vector<AttentionTile> tiles;  ///< The longest first, which balances the load.
  std::vector<SplitRow> split_rows;
  int partials = 0;

  std::vector<StillframeKeyRange> visible;  ///< For each query of the batch.
  std::vector<int> stretches;               ///< The page tables, as each stretch's first slot.
};

AttentionPlan plan_attention(std::span<const StillframeSequence> sequences, AttentionShape shape,
                             const Card& card);

}  // namespace stillframe::cuda
