#include "engine/memory/admission.h"

#include <algorithm>

namespace stillframe {

namespace {

/// The embeddings that an item holds from its encoding until the request ends.
std::int64_t kept_bytes(const MediaItem& item, const MemoryPlan& memory, bool may_stream) {
  const MediaCosts& costs = memory.costs;
  if (may_stream && is_streamable(item, costs)) {
    return costs.streamed_embeddings(item.layout().extent());
  }
  const int tokens = item.kept_count().value_or(item.layout().grid().size());
  // The `changed` pruner stops encoding before what it keeps outgrows the context.
  return costs.embeddings(item.pruning().keeps_changed() ? std::min(tokens, memory.context_tokens)
                                                         : tokens);
}

}  // namespace

bool is_streamable(const MediaItem& item, const MediaCosts& costs) {
  const MediaExtent extent = item.layout().extent();
  return item.kind() == MediaKind::kVideo && !item.pruning().settings() &&
         costs.embeddings(extent.tokens()) > costs.streamed_embeddings(extent);
}

MediaNeeds media_needs(const PromptPlan& prompt, const MemoryPlan& memory, bool may_stream) {
  const MediaCosts& costs = memory.costs;
  const bool is_on_device = memory.device_limit.has_value();
  MediaNeeds kept;     // The sum of what the items hold to the end.
  MediaNeeds working;  // The most that one of them adds meanwhile, since they take turns.
  // One image that is missing has its whole run encoded again.
  const bool encodes_runs = std::ranges::any_of(
      prompt.items, [](const MediaItem& item) { return item.is_in_run() && !item.encoded(); });
  for (const MediaItem& item : prompt.items) {
    if (item.encoded() && !(encodes_runs && item.is_in_run())) continue;
    const MediaLayout& layout = item.layout();
    const MediaExtent extent = layout.extent();
    const std::int64_t embeddings = kept_bytes(item, memory, may_stream);
    (is_on_device ? kept.on_device : kept.on_host) += embeddings;
    if (item.draws_overlay()) kept.on_host += Overlay::most_bytes(layout.slices);

    // A slice that is larger than the plan foresaw brings the rest of its own workspace.
    const std::int64_t encoding =
        std::max<std::int64_t>(costs.workspace(extent) - memory.encoder_workspace.bytes, 0) +
        (item.reuses() ? costs.patch_cache(extent) : 0);
    const std::int64_t batched_slices =
        std::clamp<std::int64_t>(memory.encoder_batch_patches / extent.slice_patches, 1,
                                 std::min(layout.slices, kQueuedSlices));
    const std::int64_t encoding_on_host =
        is_on_device ? batched_slices * MediaCosts::staging(extent) : encoding;
    const std::int64_t decoding = costs.decoding(item.kind(), item.size(), extent);
    std::int64_t held = MediaCosts::pictures(item.kind(), extent);
    if (item.pruning().needs_whole_clip()) {
      held += costs.embeddings(extent.tokens()) + (is_on_device ? embeddings : 0);
    }
    // The images of a run are all held at once. Only a lone slice is certain to be decoded before
    // any encoding starts.
    const std::int64_t on_host =
        held * (item.run_index().value_or(0) + 1) +
        (layout.slices == 1 ? std::max(decoding, encoding_on_host) : decoding + encoding_on_host);
    working = {std::max(working.on_host, on_host),
               std::max(working.on_device, is_on_device ? encoding : 0),
               std::max(working.decoding, decoding)};
  }
  return {kept.on_host + working.on_host, kept.on_device + working.on_device, working.decoding};
}

void admit(const PromptPlan& prompt, const MemoryPlan& memory, bool may_stream) {
  prompt.require_room(memory.kv_tokens());
  const MediaNeeds needs = media_needs(prompt, memory, may_stream);
  if (const auto excess = needs.on_device - memory.media_budget(Place::kDevice); excess > 0) {
    std::vector<Remedy> remedies = prompt.media_remedies();
    remedies.push_back({"raise", "gpu_memory_utilization"});
    fail({.kind = ErrorKind::kOutOfMemory,
          .cause = fmt::format(
              "the prompt's media needs {} more of the device's memory than there is for it",
              format_bytes(excess)),
          .remedies = std::move(remedies)});
  }
  const std::int64_t excess = needs.on_host - memory.media_budget(Place::kHost);
  if (excess <= 0) return;

  const bool is_source_at_fault = 2 * needs.decoding > needs.on_host;
  std::vector<Remedy> remedies = prompt.media_remedies();
  if (is_source_at_fault) remedies = {{"scale the source down"}};
  if (remedies.empty()) remedies = {{"give fewer files"}};
  remedies.insert(remedies.end(), {{"raise", "media_memory"}, {"raise", "max_memory"}});
  fail({.kind = ErrorKind::kOutOfMemory,
        .cause = fmt::format(
            "the prompt's media needs {} of memory, which is {} more than there is for it",
            format_bytes(needs.on_host), format_bytes(excess)),
        .remedies = std::move(remedies)});
}

}  // namespace stillframe
