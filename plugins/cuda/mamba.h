#pragma once

#include <span>

#include "context.h"

namespace stillframe::cuda {

struct StateStore {
  static bool supports(const StillframeStateShape& shape) {
    return shape.state_size <= kMaxStateSize;
  }
  static std::int64_t bytes(const StillframeStateShape& shape);
  static StateStore make(Context& context, const StillframeStateShape& shape);

  CardMemory memory;
  StateView view;
};

/// `work` has its views. This adds the rest.
void run_mamba(Context& context, Scan work, std::span<const StillframeScanSequence> sequences);

}  // namespace stillframe::cuda
