#pragma once

#include <optional>
#include <vector>

#include "scheduler/page_pool.h"

namespace stillframe {

/// Which slots of recurrent state a chunk reads and writes.
struct StateMove {
  static constexpr int kBlank = -1;

  int from = kBlank;
  int to = kBlank;
};

/// Allocates the slots that hold a recurrent model's state. Each running request has one of
/// its own. The others hold snapshots, which are cached and shared as pages are. Nothing is ever
/// copied: the chunk that ends at a snapshot writes there, and the next reads from there.
class StatePool {
 public:
  /// The slots of one request.
  class Claim {
    friend class StatePool;

    std::optional<int> own_;
    std::optional<int> latest_;  // The snapshot that holds its current state, if `own_` does not.
    std::optional<int> next_;    // The snapshot that the planned chunk writes.
  };

  StatePool(int running, int snapshots);

  /// Makes the snapshot with this key the claim's state, if there is one.
  bool resume(Claim& claim, const Digest& key);
  /// If `ends_at_snapshot`, the chunk writes a snapshot, unless all of their slots are in use.
  StateMove plan(Claim& claim, bool is_first_chunk, bool ends_at_snapshot);
  /// Records the planned chunk. If it wrote a snapshot, `key` is the key of the page that it ended.
  void commit(Claim& claim, const Digest* key);
  void release(Claim& claim);

 private:
  void release_snapshot(std::optional<int>& snapshot);

  PagePool snapshots_;  // Snapshots have the lowest slot numbers.
  std::vector<int> vacant_;
};

}  // namespace stillframe
