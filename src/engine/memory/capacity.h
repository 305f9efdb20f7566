#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/memory/memory_plan.h"

namespace stillframe {

/// The largest image or video that a prompt can hold alone.
struct Capacity {
  std::optional<MediaReport> largest;  ///< Nothing if none fits.
  std::optional<Diagnostic> obstacle;  ///< Why the next size up is refused, if it is.
};

/// Searches by the layout and the admission that a request meets, with no pixels and no weights.
/// An image grows in size, and a video in frames.
Capacity find_capacity(const std::shared_ptr<const Model>& model, const MemoryPlan& memory,
                       const Workload& workload, MediaKind kind);

}  // namespace stillframe
