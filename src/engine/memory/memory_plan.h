#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/memory/media_costs.h"
#include "engine/model.h"
#include "options/workload.h"
#include "scheduler/window_pool.h"
#include "stillframe/engine.h"

namespace stillframe {

enum class Place { kHost, kDevice };

struct MemoryPart {
  std::string_view name;
  std::int64_t bytes = 0;
  std::string arithmetic{};                 ///< How the bytes come about, for `stillframe plan`.
  std::vector<std::string_view> options{};  ///< The canonical names of the options that change it.
};

/// The most that each part of the engine will ever hold. It is computed from the model's config
/// alone, before the weights are downloaded. Memory is touched only as it is used.
struct MemoryPlan {
  /// Of `requests`, half holds bodies and downloads. The other half is for parsing, which takes up
  /// to this many times a body's size.
  static constexpr int kParsingFactor = 4;

  std::string device;
  std::vector<std::string> warnings;       ///< About the device.
  MemoryPart limit;                        ///< On the host's total.
  std::optional<MemoryPart> device_limit;  ///< If the device has memory of its own.
  MemoryPart program;
  MemoryPart weights;
  MemoryPart decoder_workspace;
  MemoryPart encoder_workspace;
  MemoryPart kv_cache;
  /// In a model that has either: recurrent state, or sliding windows. Each running request has one.
  MemoryPart slots;
  MemoryPart media;
  MemoryPart patch_cache;
  MemoryPart encoder_cache;
  MemoryPart requests;
  MemoryPart watches;
  MemoryPart watch_caches;    ///< Only if the device has memory of its own: their patch caches.
  MemoryPart device_scratch;  ///< Only if a plugin asks for any.

  int step_tokens;  ///< max_num_batched_tokens, or its default for this device.
  bool speculates;  ///< speculative_decoding, unless the model is recurrent.
  int running_requests;
  int encoder_batch_patches;     ///< The most in a batch of several slices. 0 for no batching.
  std::optional<int> snapshots;  ///< How many snapshots of recurrent state are cached.
  std::int64_t slot_bytes;
  std::optional<WindowLimits> windows;
  int context_tokens;  ///< The longest sequence that both the model and the KV cache allow.
  int kv_pages;
  std::int64_t most_kv_pages;  ///< That the device can address, however much memory it has.
  std::int64_t kv_page_bytes;
  MediaCosts costs;

  std::vector<const MemoryPart*> parts() const;
  Place place_of(const MemoryPart& part) const;
  const MemoryPart& limit_at(Place place) const {
    return place == Place::kHost ? limit : device_limit.value();
  }
  std::int64_t total(Place place = Place::kHost) const;
  /// The pool that requests lease from for their media: `media` and `patch_cache` together.
  std::int64_t media_budget(Place place) const {
    return (place_of(media) == place ? media.bytes : 0) +
           (place_of(patch_cache) == place ? patch_cache.bytes : 0);
  }
  int kv_tokens() const { return kv_pages * kPageSize; }
  std::int64_t largest_body() const { return requests.bytes / 2 / kParsingFactor; }
};

/// Refuses a model that does not fit. Without a workload to size it for, media may take all that
/// the other parts leave.
MemoryPlan plan_memory(const Model& model, const EngineOptions& options,
                       const std::optional<Workload>& workload = {});

}  // namespace stillframe
