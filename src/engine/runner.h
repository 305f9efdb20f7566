#pragma once

#include <memory>
#include <optional>

#include "engine/media_pipeline.h"

namespace stillframe {

/// A prompt that is plain rows, with what it took to get there.
struct ReadyPrompt {
  MemoryBudget::Lease lease;  ///< For the media's rows.
  Rows rows;
  int room;           ///< The longest answer that can follow.
  Completion report;  ///< Of the media, and the time so far.
};

struct RunnerStats {
  WorkerStats worker;
  MediaStats media;
};

/// A loaded model, which any number of threads may use at once. Each takes its own request through
/// the stages, and waits there for memory and for the compute thread.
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

  MediaPipeline& media() { return media_; }

  /// Decodes, encodes and prunes. Refuses a prompt that could not finish even alone.
  ReadyPrompt make_ready(PromptPlan plan, const RequestOptions& request);

  /// The generation's callbacks run on the compute thread.
  void start(Generation generation, Jobs& jobs) {
    worker_.start(std::move(generation), jobs.link());
  }

 private:
  std::shared_ptr<const Model> model_;
  MemoryPlan memory_;
  bool caches_prefixes_;
  std::unique_ptr<Platform> platform_;
  Network network_;
  Worker worker_;
  MediaPipeline media_;
};

}  // namespace stillframe
