#pragma once

#include <algorithm>

#include "engine/memory/memory_plan.h"
#include "engine/prompt/prompt_plan.h"

namespace stillframe {

/// What a prompt takes of the plan's media memory, for the items that are not encoded yet.
struct MediaNeeds {
  std::int64_t held = 0;
  std::int64_t decoding = 0;
  /// A patch cache, and workspace for a slice that is larger than the plan foresaw.
  std::int64_t encoding = 0;
  /// Those two, if the device has memory of its own. `encoding` is then only their way there.
  std::int64_t on_device = 0;

  std::int64_t peak() const { return held + std::max(decoding, encoding); }
};

MediaNeeds media_needs(const PromptPlan& prompt, const MemoryPlan& memory);

/// Refuses a prompt that could not finish even alone. Nothing else is ever a reason to refuse one.
void admit(const PromptPlan& prompt, const MemoryPlan& memory);

}  // namespace stillframe
