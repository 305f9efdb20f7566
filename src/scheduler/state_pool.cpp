#include "scheduler/state_pool.h"

#include <numeric>
#include <utility>

#include "base/error.h"

namespace stillframe {

StatePool::StatePool(int running, int snapshots) : snapshots_(snapshots), vacant_(running) {
  std::iota(vacant_.rbegin(), vacant_.rend(), snapshots);
}

bool StatePool::resume(Claim& claim, const Digest& key) {
  claim.latest_ = snapshots_.share(key);
  return claim.latest_.has_value();
}

StateMove StatePool::plan(Claim& claim, bool is_first_chunk, bool ends_at_snapshot) {
  if (!claim.own_) {
    expect(!vacant_.empty(), "a slot for each running request");
    claim.own_ = vacant_.back();
    vacant_.pop_back();
  }
  release_snapshot(claim.next_);
  if (ends_at_snapshot && snapshots_.available() > 0) claim.next_ = snapshots_.take();
  return {.from = is_first_chunk ? StateMove::kBlank : claim.latest_.value_or(*claim.own_),
          .to = claim.next_.value_or(*claim.own_)};
}

void StatePool::commit(Claim& claim, const Digest* key) {
  release_snapshot(claim.latest_);
  claim.latest_ = std::exchange(claim.next_, std::nullopt);
  if (claim.latest_ && key) snapshots_.publish(*claim.latest_, *key);
}

void StatePool::release(Claim& claim) {
  release_snapshot(claim.latest_);
  release_snapshot(claim.next_);
  if (claim.own_) vacant_.push_back(*claim.own_);
  claim.own_.reset();
}

void StatePool::release_snapshot(std::optional<int>& snapshot) {
  if (snapshot) snapshots_.release(*snapshot);
  snapshot.reset();
}

}  // namespace stillframe
