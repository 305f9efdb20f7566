#pragma once

#include <atomic>

#include "base/memory_budget.h"
#include "engine/compute/worker.h"
#include "engine/encoder_cache.h"
#include "engine/media_names.h"
#include "engine/memory/memory_plan.h"
#include "engine/prompt/prompt_plan.h"
#include "engine/request_options.h"

namespace stillframe {

struct MediaStats {
  std::int64_t bytes_held = 0;  ///< Of the plan's media memory.
  EncoderCacheStats cache;
  std::int64_t items_sought = 0;  ///< Since the start.
  std::int64_t items_found = 0;
};

/// Takes the images and videos of a prompt from their bytes to their rows. Only the vision encoder
/// runs on the compute thread; all else runs on the caller's, and any number may call at once.
///
/// A request takes all of its media memory in one piece, and holds none while it waits for that.
/// So one that has been admitted never waits for one that has not.
class MediaPipeline {
 public:
  struct Outcome {
    MemoryBudget::Lease lease;  ///< For the rows, for as long as they are used.
    Timings timings{};
    std::vector<MediaReport> reports{};
  };

  /// Without `uses_keys`, nothing is hashed, so nothing is cached or shared.
  MediaPipeline(const MemoryPlan& memory, Worker& worker, bool uses_keys);

  /// Leaves every item encoded. Refuses a prompt that could not finish even alone.
  Outcome encode(PromptPlan& plan, const RequestOptions& request);

  /// What was last sent as `uuid`. Refuses it unless it is cached for these options.
  std::shared_ptr<const MediaSource> recall(std::string name, const std::string& uuid,
                                            const MediaOptions& options, std::string_view salt);
  void forget(std::string_view uuid, std::string_view salt) { names_.forget(uuid, salt); }

  MediaStats stats() const;

 private:
  class Run;

  const MemoryPlan& memory_;
  Worker& worker_;
  bool uses_keys_;
  MemoryBudget budget_;
  MemoryBudget device_budget_;  // Empty unless the device has memory of its own.
  EncoderCache cache_;
  MediaNames names_;
  std::atomic<std::int64_t> items_sought_ = 0;
  std::atomic<std::int64_t> items_found_ = 0;
};

}  // namespace stillframe
