#pragma once

#include <memory>
#include <optional>

#include "engine/compute/worker.h"
#include "engine/media/media_pipeline.h"
#include "engine/prompt/prompt_plan.h"
#include "engine/request_options.h"

namespace stillframe {

struct RunnerStats {
  WorkerStats worker;
  MediaStats media;
};

/// A loaded model, which any number of threads may use at once. Each takes its own request through
/// the stages by calling `complete`.
class Runner {
 public:
  /// `memory` was planned for this model with these options.
  Runner(std::shared_ptr<const Model> model, const EngineOptions& options, MemoryPlan memory);

  const std::shared_ptr<const Model>& model() const { return model_; }
  const MemoryPlan& memory() const { return memory_; }
  std::string device() const { return platform_->description(); }
  int vocabulary() const { return network_.decoder->vocabulary(); }
  Stopwatch::Clock::duration stalled_for() const { return worker_.stats().stalled_for; }
  RunnerStats stats() const { return {worker_.stats(), media_.stats()}; }

  Worker& worker() { return worker_; }
  MediaPipeline& media() { return media_; }
  MemoryBudget& watch_budget(Place place) {
    return place == Place::kHost ? watch_budget_ : watch_device_budget_;
  }

  /// Refuses a prompt that is not for this model, before any work is done on it.
  void check(const PromptPlan& plan) const;
  /// What a request's keys in the prefix cache start from. Nothing if that cache is off.
  std::optional<Digest> prefix_cache_salt(std::string_view cache_salt) const;

 private:
  std::shared_ptr<const Model> model_;
  MemoryPlan memory_;
  bool caches_prefixes_;
  std::unique_ptr<Platform> platform_;
  Network network_;
  Worker worker_;
  MediaPipeline media_;
  MemoryBudget watch_budget_{memory_.watches.bytes};
  MemoryBudget watch_device_budget_{memory_.watch_caches.bytes};
};

}  // namespace stillframe
