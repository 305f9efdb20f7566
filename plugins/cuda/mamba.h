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

/// Runs the convolution and the scan. The caller fills in only the views and the state of `work`.
void run_mamba(Context& context, Scan work, std::span<const StillframeScanSequence> sequences);

}  // namespace stillframe::cuda
