#pragma once

#include <vector>

#include "engine/compute/decoder_runner.h"
#include "engine/compute/encoder_runner.h"
#include "models/costs.h"
#include "scheduler/scheduler.h"

namespace stillframe {

struct StepLimits {
  SchedulerLimits scheduler;
  std::int64_t decoder_activation_bytes = 0;  ///< That the workspace may keep between steps.
};

/// The engine's core loop: the scheduler plans a step, the two runners run it, and the results are
/// committed. It has no thread of its own: see `Worker`.
class StepLoop {
 public:
  StepLoop(const Network& network, const StackCosts& decoder_costs, Platform& platform,
           const StepLimits& limits);

  Platform& platform() { return platform_; }
  EncoderRunner& encoder() { return encoder_; }
  DecoderRunner& decoder() { return decoder_; }
  void forget_pages(std::span<const Digest> keys) { scheduler_.batcher().forget(keys); }

  /// Ends a job of any kind.
  void end(JobId job, const std::exception_ptr& failure);

  /// Returns false if nothing could run, which only new work can change.
  bool step();

  /// The jobs that have ended since the last call. If one is listed twice, the first entry counts.
  std::vector<JobEnding> take_endings() { return std::exchange(endings_, {}); }
  SchedulerStats stats() const { return scheduler_.stats(); }

 private:
  Platform& platform_;
  std::int64_t decoder_activation_bytes_;
  Scheduler scheduler_;
  std::vector<JobEnding> endings_;
  EncoderRunner encoder_;
  DecoderRunner decoder_;
};

}  // namespace stillframe
