#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/stopwatch.h"
#include "engine/compute/step_loop.h"

namespace stillframe {

struct WorkerStats {
  SchedulerStats scheduler{};
  /// How long the current step has taken so far. Zero while there is nothing to run.
  Stopwatch::Clock::duration stalled_for{};
};

/// The compute thread, which runs the step loop and is the only one to use the platform. Other
/// threads send it messages, which it handles between steps. Requests do so through `Jobs`.
class Worker {
 public:
  using Message = std::function<void(StepLoop&, JobId)>;
  /// Runs on the compute thread, once, with null on success.
  using OnEnd = std::function<void(const std::exception_ptr&)>;

  Worker(const Network& network, const StackCosts& decoder_costs, Platform& platform,
         const StepLimits& limits);

  // Any thread may call these. All jobs must have ended before the worker is destroyed.

  JobId open_job(OnEnd on_end);
  /// An exception from the message ends its job. A message to a job that has ended is dropped.
  void send(JobId job, Message message);
  /// Makes a call before the next step, for which nobody waits.
  void post(std::function<void(StepLoop&)> call);
  /// Ends a job before the next step.
  void end(JobId job, std::exception_ptr failure);
  /// Has the scheduler plan again, because something that it waits for has arrived.
  void wake();
  WorkerStats stats() const;

 private:
  void run(const std::stop_token& stop);
  void handle_messages();
  /// Returns whether anything ran.
  bool step();
  /// Updates the stats, and tells the owners of the jobs that have ended.
  void publish();

  // The compute thread's own.
  StepLoop loop_;

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  bool has_news_ = false;
  std::vector<std::pair<JobId, Message>> inbox_;
  std::map<JobId, OnEnd> open_jobs_;
  JobId next_job_ = 0;
  SchedulerStats scheduler_stats_;
  std::optional<Stopwatch> since_progress_;  // Empty while the thread sleeps.

  std::jthread thread_;  // Last, so that it starts after all else and stops before.
};

}  // namespace stillframe
