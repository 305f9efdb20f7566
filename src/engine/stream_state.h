#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>

#include "engine/answer/complete.h"
#include "stillframe/stream.h"

namespace stillframe {

/// What stands behind a `Stream`: a thread that takes one request through the engine with blocking
/// calls, and a queue of its tokens for the reader.
class StreamState {
 public:
  /// Runs the request. It passes the three arguments on to `complete`.
  using Job = std::function<std::vector<Completion>(const std::stop_token& stop,
                                                    const ProgressCallback& on_progress,
                                                    const StepCallback& on_step)>;

  /// Starts the job. All that the job holds is released before the reader learns of its end.
  explicit StreamState(Job job);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState() { cancel(); }

  std::optional<Delta> next(const ProgressCallback& on_progress);
  std::vector<Completion> result();
  void cancel() { stop_.request_stop(); }

 private:
  /// A `Progress` that owns its subject.
  struct Report {
    std::string subject;
    std::int64_t done;
    std::int64_t total;
  };

  void run(Job job);
  void add(const Progress& progress);
  void add(Delta delta);

  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<Progress::Stage, Report> progress_;  // Only the latest of each stage is worth showing.
  std::deque<Delta> deltas_;
  bool wants_deltas_ = true;
  bool has_ended_ = false;
  std::vector<Completion> completions_;
  std::exception_ptr failure_;
  std::jthread thread_;  // Declared last, so that it is joined before the other members go.
};

}  // namespace stillframe
