#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "base/stopwatch.h"
#include "engine/compute/encoder.h"
#include "engine/compute/step_loop.h"

namespace stillframe {

struct WorkerStats {
  SchedulerStats scheduler{};
  /// How long it has had work without getting any further.
  Stopwatch::Clock::duration stalled_for{};
};

/// The compute thread, which alone uses the platform. The vision encoder and the decoder get equal
/// shares of its time: the decoder's steps run inside the interludes of the vision encoder's
/// operations. So a slice of any size holds up an answer only for a moment, with no second team of
/// threads to fight the first.
class Worker {
 public:
  /// `decoder_bytes` is what the decoder's activations may keep.
  Worker(const Network& network, const StackCosts& decoder_costs, Platform& platform,
         StepLimits limits, std::int64_t decoder_bytes);

  // Any thread may call these. All jobs must have ended before the worker goes.
  void start(Encoding encoding, JobLink link);
  void start(Generation generation, JobLink link);
  WorkerStats stats() const;

 private:
  using Duration = Stopwatch::Clock::duration;

  void run(const std::stop_token& stop);
  void take_arrivals();
  void interlude();
  void step();
  /// Shows other threads that the work goes on, and how it stands.
  void publish();

  Platform& platform_;
  std::int64_t decoder_bytes_;

  // The compute thread's own.
  Encoder encoder_;
  StepLoop loop_;
  bool is_stepping_ = false;
  Duration owed_to_encoder_{};
  Stopwatch encoder_turn_;

  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<std::pair<Encoding, JobLink>> new_encodings_;
  std::vector<std::pair<Generation, JobLink>> new_generations_;
  SchedulerStats scheduler_stats_;
  std::optional<Stopwatch> since_progress_;  // Nothing while it is idle.

  std::jthread thread_;  // Last, so that it starts after all else and stops before.
};

}  // namespace stillframe
