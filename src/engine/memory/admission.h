#pragma once

#include "engine/memory/memory_plan.h"
#include "engine/prompt/prompt_plan.h"

namespace stillframe {

/// The most of the plan's media memory that a prompt holds at once, for the items that are not
/// encoded yet.
struct MediaNeeds {
  std::int64_t on_host = 0;
  std::int64_t on_device = 0;  ///< 0 unless the device has memory of its own.
  std::int64_t decoding = 0;   ///< The part of `on_host` that depends on the source's resolution.
};

/// Whether an item is an unpruned video that is long enough to be worth streaming into prefill.
bool is_streamable(const MediaItem& item, const MediaCosts& costs);

/// See `PromptMedia` for `may_stream`.
MediaNeeds media_needs(const PromptPlan& prompt, const MemoryPlan& memory, bool may_stream = true);

/// Admission control: refuses a prompt that could not finish even alone. Any other may have to
/// wait, but is never refused.
void admit(const PromptPlan& prompt, const MemoryPlan& memory, bool may_stream = true);

}  // namespace stillframe
