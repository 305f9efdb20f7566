#include "engine/memory/admission.h"

namespace stillframe {

MediaNeeds media_needs(const PromptPlan& prompt, const MemoryPlan& memory) {
  const MediaCosts& costs = memory.costs;
  MediaNeeds needs;
  for (const MediaItem& item : prompt.items) {
    if (item.encoded()) continue;
    const MediaExtent extent = item.layout().extent();
    needs.held += costs.held(extent);
    needs.decoding = std::max(needs.decoding, costs.decoding(item.kind(), item.size(), extent));
    if (item.draws_overlay()) needs.held += Overlay::most_bytes(item.layout().slices);
    const std::int64_t extra_workspace =
        std::max<std::int64_t>(costs.workspace(extent) - memory.encoder_workspace.bytes, 0);
    const std::int64_t encoding = extra_workspace + (item.reuses() ? costs.patch_cache(extent) : 0);
    needs.encoding =
        std::max(needs.encoding, memory.device_limit ? MediaCosts::staging(extent) : encoding);
    if (memory.device_limit) needs.on_device = std::max(needs.on_device, encoding);
  }
  return needs;
}

void admit(const PromptPlan& prompt, const MemoryPlan& memory) {
  prompt.require_room(memory.kv_rows());
  const MediaNeeds needs = media_needs(prompt, memory);
  if (const auto excess = needs.on_device - memory.media_budget(Place::kDevice); excess > 0) {
    std::vector<Remedy> remedies = prompt.media_remedies();
    remedies.push_back({"raise", "gpu_memory_utilization"});
    fail({.kind = ErrorKind::kOutOfMemory,
          .cause = fmt::format(
              "the prompt's media needs {} more of the device's memory than there is for it",
              format_bytes(excess)),
          .remedies = std::move(remedies)});
  }
  const std::int64_t excess = needs.peak() - memory.media_budget(Place::kHost);
  if (excess <= 0) return;

  const bool is_source_at_fault = needs.decoding > std::max(needs.held, needs.encoding);
  std::vector<Remedy> remedies = prompt.media_remedies();
  if (is_source_at_fault) remedies = {{"scale the source down"}};
  if (remedies.empty()) remedies = {{"give fewer files"}};
  remedies.insert(remedies.end(), {{"raise", "media_memory"}, {"raise", "max_memory"}});
  fail({.kind = ErrorKind::kOutOfMemory,
        .cause = fmt::format(
            "the prompt's media needs {} of memory, which is {} more than there is for it",
            format_bytes(needs.peak()), format_bytes(excess)),
        .remedies = std::move(remedies)});
}

}  // namespace stillframe
