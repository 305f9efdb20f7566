#include "engine/memory/largest_media.h"

#include <algorithm>
#include <cmath>

#include "engine/prompt/pruning.h"

namespace stillframe {
namespace {

/// The most tokens of one kind that can be pruned to fit the context.
std::int64_t most_tokens(const Model& model, const MediaOptions& options, MediaKind kind) {
  const ItemPruning pruning(options, kind);
  // A pruner that goes by the changes has no rate, so assume a still scene, which keeps a tenth.
  const double rate =
      pruning.needs_changes() ? 0.9 : pruning.settings().value_or(PruningOptions{}).rate;
  constexpr double kMost = std::numeric_limits<int>::max();
  return std::llround(std::min(model.context_length / (1 - rate), kMost));
}

}  // namespace

LargestMedia largest_media(const Model& model, const Workload& workload, const MediaCosts& costs) {
  LargestMedia largest;
  std::int64_t context_tokens = 0;  // Of a context that is full of one kind.
  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    const MediaLimit& limit = workload.limit(kind);
    if (limit.count == 0) continue;
    MediaOptions options = workload.media;
    if (limit.frames)
      options.num_frames = std::min(*limit.frames, options.num_frames.value_or(*limit.frames));

    MediaExtent item = model.family->largest(kind, options, limit.size);
    MediaExtent context = item;
    context.patches = most_tokens(model, options, kind) * item.token_patches;
    item.patches = std::min(item.patches, context.patches);
    item.slice_patches = std::min(item.slice_patches, item.patches);
    if (kind == MediaKind::kVideo) largest.video = item;
    MediaExtent all = item;
    all.patches = std::min(limit.count * item.patches, context.patches);

    context_tokens = std::max(context_tokens, context.tokens());
    largest.prompt_tokens += all.tokens();
    largest.picture_bytes = std::max(largest.picture_bytes, MediaCosts::pictures(kind, item));
    if (const std::int64_t bytes = costs.workspace(item); bytes > largest.workspace_bytes) {
      largest.workspace_bytes = bytes;
      largest.slice_patches = item.slice_patches;
    }
    const Size source = workload.source_size(kind);
    if (const std::int64_t bytes = costs.decoding(kind, source, item);
        bytes > largest.decoding_bytes) {
      largest.decoding_bytes = bytes;
      largest.source = source;
    }
  }
  largest.prompt_tokens = std::min(largest.prompt_tokens, context_tokens);
  return largest;
}

}  // namespace stillframe
