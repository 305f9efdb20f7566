#pragma once

#include "base/memory_budget.h"
#include "engine/runner.h"
#include "stillframe/watch.h"

namespace stillframe {

/// One watch's share of the memory for watches. It never waits for that, but refuses the watch.
class WatchLease {
 public:
  /// Takes what the smallest source needs, so that the memory also limits the watches that have yet
  /// to see a frame.
  WatchLease(Runner& runner, const WatchOptions& options);

  /// Makes room for frames of this size, decoded on `threads`, and for `download_bytes` beside
  /// them.
  void grow_for(Size frame, int threads, std::int64_t download_bytes);

 private:
  Runner& runner_;
  int described_;  // How many questions keep frames of their events.
  MemoryBudget::Lease on_host_;
  MemoryBudget::Lease on_device_;
};

}  // namespace stillframe
