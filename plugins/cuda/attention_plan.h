#pragma once

#include <span>
#include <vector>

#include "kernels/attention_tiles.h"
#include "stillframe/plugin.h"

namespace stillframe::cuda {

struct AttentionShape {
  int heads;  ///< Of the store.
  int group;  ///< Query heads to each of them.
  int head_size;
  int page_size;
};

/// Every row meets each key that it sees in exactly one tile.
struct AttentionPlan {
  int tile_rows = 0;
  std::vector<AttentionTile> tiles;  ///< The longest come first, so that the short fill the gaps.
  std::vector<SplitRow> split_rows;
  int partials = 0;

  std::vector<StillframeKeyRange> visible;  ///< For each query of the batch.
  std::vector<int> stretches;               ///< The first slot of each, sequence after sequence.
};

AttentionPlan plan_attention(std::span<const StillframeSequence> sequences, AttentionShape shape,
                             int multiprocessors);

}  // namespace stillframe::cuda
