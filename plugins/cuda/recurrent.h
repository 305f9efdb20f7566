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

/// Runs the convolution and then `rule`. The caller leaves out the runs and the scratch of `work`.
void run_recurrent(Context& context, void (*rule)(Queue, const Scan&), Scan work,
                   std::span<const StillframeScanSequence> sequences);

}  // namespace stillframe::cuda
