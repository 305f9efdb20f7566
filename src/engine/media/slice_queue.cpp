#include "engine/media/slice_queue.h"

#include "engine/memory/media_costs.h"

namespace stillframe {

SliceQueue::SliceQueue(Worker& worker, Mailbox& mailbox, const Encoding& encoding)
    : mailbox_(mailbox),
      slice_patches_(encoding.shape.patches()),
      jobs_(worker, mailbox),
      job_(jobs_.start(encoding)) {}

void SliceQueue::push(SliceTask slice) {
  if (is_whole(slice)) bypass_patch_cache();
  flush();
  mailbox_.run_until([&] { return in_flight_ < kQueuedSlices; });
  held_ = std::move(slice);
}

void SliceQueue::flush() {
  if (!held_) return;
  SliceTask slice = *std::exchange(held_, std::nullopt);
  slice.on_encoded = [this, deliver = std::move(slice.on_encoded)](Platform& platform,
                                                                   EncodedSlice encoded) {
    deliver(platform, std::move(encoded));
    mailbox_.post([this] { --in_flight_; });
  };
  ++in_flight_;
  jobs_.add_slice(job_, std::move(slice));
}

void SliceQueue::finish() {
  bypass_patch_cache();
  flush();
  jobs_.close(job_);
  jobs_.wait();
}

void SliceQueue::bypass_patch_cache() {
  if (held_ && is_whole(*held_)) held_->patches.reset();
}

bool SliceQueue::is_whole(const SliceTask& slice) const {
  return !slice.patches || std::ssize(*slice.patches) == slice_patches_;
}

}  // namespace stillframe
