#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "engine/watch/run_watch.h"

namespace stillframe {

/// What stands behind a `Watch`: a thread that runs it, and a bounded queue of its events.
class WatchState {
 public:
  /// It passes its argument on to `run_watch`.
  using Job = std::function<void(WatchControl)>;

  explicit WatchState(Job job);

  /// Whether `next` would return without waiting, or does within this time.
  bool wait_for(std::chrono::milliseconds time);
  std::optional<WatchEvent> next(const std::function<void(const WatchProgress&)>& on_progress);
  void stop() { stop_.request_stop(); }

 private:
  void run(Job job, const std::stop_token& cancel);

  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<WatchEvent> events_;
  std::optional<WatchProgress> progress_;  // Only the latest is worth showing.
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;  // Last, so that it is cancelled and joined before the other members go.
};

}  // namespace stillframe
