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

/// Keeps the books of a recurrent model's slots. Each running request has one of its own. The
/// others hold snapshots, which are cached and shared as pages are. Nothing is ever copied: the
/// chunk that ends at a snapshot writes there, and the next reads from there.
class StatePool {
 public:
  /// The slots of one request.
  class Claim {
    friend class StatePool;

    std::optional<int> own_;
    std::optional<int> latest_;  // A snapshot, if its state is there and not in its own slot.
    std::optional<int> next_;    // One that the planned chunk writes.
  };

  StatePool(int running, int snapshots);

  /// Makes the snapshot with this key the claim's state, if there is one.
  bool resume(Claim& claim, const Digest& key);
  /// If `ends_at_snapshot`, the chunk leaves one, unless all are in use.
  StateMove plan(Claim& claim, bool is_first_chunk, bool ends_at_snapshot);
  /// After the planned chunk. `key` stands for all rows up to its end, if it ends at a snapshot.
  void commit(Claim& claim, const Digest* key);
  void release(Claim& claim);

 private:
  void release_snapshot(std::optional<int>& snapshot);

  PagePool snapshots_;  // The first slots.
  std::vector<int> vacant_;
};

}  // namespace stillframe
