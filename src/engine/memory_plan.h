#pragma once

#include <cstdint>

#include "engine/model.h"
#include "stillframe/engine.h"

namespace stillframe {

/// Computed from the model's config alone, before its weights are downloaded.
struct MemoryPlan {
  std::int64_t weight_bytes;
  std::int64_t spare_bytes;  ///< For a request's media and its pages of keys and values.
  std::int64_t kv_page_bytes;
  int kv_pages;  ///< Enough for the whole context, or as many as fit. Unused ones take no RAM.
};

/// Refuses a model that does not fit what `platform` has free.
MemoryPlan plan_memory(const Model& model, Platform& platform, const EngineOptions& options);

}  // namespace stillframe
