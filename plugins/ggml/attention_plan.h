#pragma once

#include <ggml.h>

#include <cstdint>
#include <span>
#include <vector>

#include "stillframe/plugin.h"

namespace stillframe::ggml {

/// One call of ggml's attention, which knows nothing of pages: `tiles` runs of `rows` consecutive
/// queries, each with `keys` keys of its own.
struct AttentionPass {
  int first_row;
  int rows;
  int tiles;
  int keys;
  /// [keys, tiles]: where each key is in the store. A tile with fewer keys repeats its last, since
  /// any other slot may hold a NaN, which no mask would stop.
  std::vector<std::int32_t> slots;
  /// [keys, rows, tiles]: 0 for a key that the query sees, or else minus infinity. Empty if every
  /// query sees every key.
  std::vector<ggml_fp16_t> mask;
};

/// Each query is in exactly one pass, and the passes are in the order of their rows.
std::vector<AttentionPass> plan_attention(std::span<const StillframeSequence> sequences,
                                          int page_size);

}  // namespace stillframe::ggml
