#pragma once

#include <vector>

#include "engine/compute/jobs.h"

namespace stillframe {

/// The bounded queue between the decoding of one image or video and the vision encoder. It holds at
/// most `kQueuedSlices`, so memory for frames does not grow with the clip.
class SliceQueue {
 public:
  enum class Flow {
    kOverlap,    ///< Slices are decoded while earlier ones are encoded.
    kTakeTurns,  ///< The queue is filled and then emptied, since both stages use every core.
  };

  SliceQueue(Worker& worker, Mailbox& mailbox, const Encoding& encoding, Flow flow);

  /// Waits while the queue is full.
  void push(SliceTask slice);
  /// Sends what it has gathered to the encoder, without waiting.
  void flush();
  /// Waits until all slices are encoded.
  void finish();

 private:
  /// With reuse, a slice that is encoded whole fills the patch cache only for the one after it. So
  /// if that one is whole too, or there is none, the last slice can skip the cache.
  void bypass_patch_cache();
  bool is_whole(const SliceTask& slice) const;

  Mailbox& mailbox_;
  int slice_patches_;
  int burst_;  // How many slices are sent at a time.
  std::vector<SliceTask> gathered_;
  int in_flight_ = 0;
  Jobs jobs_;
  JobId job_;
};

}  // namespace stillframe
