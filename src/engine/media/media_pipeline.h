#pragma once

#include <atomic>

#include "base/memory_budget.h"
#include "engine/media/encoder_cache.h"
#include "engine/media_names.h"
#include "engine/memory/memory_plan.h"
#include "media/media_source.h"

namespace stillframe {

struct MediaStats {
  std::int64_t bytes_held = 0;  ///< Of the plan's media memory.
  EncoderCacheStats cache;
  std::int64_t items_sought = 0;  ///< Since the start.
  std::int64_t items_found = 0;
};

/// What the media of all requests shares: the memory budgets, the encoder cache, and the uuids that
/// clients have given to their media. Any thread may use it. See `PromptMedia` for one request's.
class MediaPipeline {
 public:
  /// Without `uses_keys`, nothing is hashed, so nothing is cached or shared.
  MediaPipeline(const MemoryPlan& memory, bool uses_keys);

  /// The media that was last sent as `uuid`. Refuses it unless it is cached for these options.
  std::shared_ptr<const MediaSource> recall(std::string name, const std::string& uuid,
                                            const MediaOptions& options, std::string_view salt);
  void forget(std::string_view uuid, std::string_view salt) { names_.forget(uuid, salt); }

  MediaStats stats() const { return {budget_.used(), cache_.stats(), items_sought_, items_found_}; }

 private:
  friend class PromptMedia;

  bool uses_keys_;
  MemoryBudget budget_;
  MemoryBudget device_budget_;  // Empty unless the device has memory of its own.
  EncoderCache cache_;
  MediaNames names_;
  std::atomic<std::int64_t> items_sought_ = 0;
  std::atomic<std::int64_t> items_found_ = 0;
};

}  // namespace stillframe
