#pragma once

#include <optional>

#include "engine/compute/jobs.h"

namespace stillframe {

/// The bounded queue between the decoding of one image or video and the vision encoder. It holds at
/// most `kQueuedSlices`, so memory for frames does not grow with the clip.
class SliceQueue {
 public:
  SliceQueue(Worker& worker, Mailbox& mailbox, const Encoding& encoding);

  /// Waits while the queue is full. The newest slice is held back until the next one is known.
  void push(SliceTask slice);
  /// Sends the slice that is held back to the encoder, without waiting.
  void flush();
  /// Waits until all slices are encoded.
  void finish();

 private:
  /// With reuse, a slice that is encoded whole fills the patch cache only for the one after it. So
  /// if that one is whole too, or there is none, the held slice can skip the cache.
  void bypass_patch_cache();
  bool is_whole(const SliceTask& slice) const;

  Mailbox& mailbox_;
  int slice_patches_;
  std::optional<SliceTask> held_;
  int in_flight_ = 0;
  Jobs jobs_;
  JobId job_;
};

}  // namespace stillframe
