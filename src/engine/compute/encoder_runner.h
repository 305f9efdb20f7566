#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/compute/work.h"
#include "models/patch_cache.h"
#include "scheduler/scheduler.h"

namespace stillframe {

/// Runs the vision encoder as the scheduler plans it: one batch of slices at a time, in turns. So
/// its workspace grows neither with a clip nor with the number of requests.
class EncoderRunner {
 public:
  /// Jobs that end are appended to `endings`.
  EncoderRunner(const VisionEncoder& encoder, Platform& platform, EncoderQueue& queue,
                std::vector<JobEnding>& endings)
      : encoder_(encoder), platform_(platform), queue_(queue), endings_(endings) {}

  // All but `add` do nothing if the job has ended.
  void add(JobId id, const Encoding& encoding);
  void add_slice(JobId id, SliceTask slice);
  void close(JobId id);
  void end(JobId id, const std::exception_ptr& failure);

  /// Whether a batch has begun and is not finished.
  bool is_encoding() const { return !batch_.empty(); }
  /// What the workspace should keep for this batch of slices, or with none, for the next.
  std::int64_t activation_bytes(std::span<const ItemId> batch) const;

  /// Runs the encoder's half of a step, and waits for the device.
  void run(const StepPlan& plan, StepTimes& times);

 private:
  struct Job {
    JobId id;
    Encoding encoding;
    std::deque<SliceTask> slices{};
    std::shared_ptr<PatchCache> cache{};
    bool is_closed = false;
  };
  /// A slice of the batch. It holds all that the pass uses, since its job may end meanwhile.
  struct Slice {
    ItemId item;
    SliceShape shape;
    SliceTask task;
    std::shared_ptr<PatchCache> cache;
    std::vector<int> patches;
  };
  using Place = std::map<ItemId, Job>::iterator;

  Place find(JobId id);
  void begin(std::span<const ItemId> items);
  /// Yields the embeddings of all of the batch's slices, one below another.
  nn::Resumable encode_batch();
  /// Returns the operations done.
  double advance(const EncoderTurn& turn);
  void deliver(const Tensor& embeddings);
  void end(Place place, const std::exception_ptr& failure);
  void drop_batch();

  const VisionEncoder& encoder_;
  Platform& platform_;
  EncoderQueue& queue_;
  std::vector<JobEnding>& endings_;
  std::map<ItemId, Job> jobs_;

  std::optional<nn::KvCache> scratch_;  // One layer's keys and values, for slices without reuse.
  std::vector<int> scratch_pages_;
  std::vector<Slice> batch_;
  Seconds batch_time_{};
  std::optional<nn::Resumable> pass_;
};

}  // namespace stillframe
