#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>

namespace stillframe {

/// How the compute thread answers for one job.
struct JobLink {
  std::stop_token stop{};
  /// To be called once, with null on success. Nothing of the job may be touched after it.
  std::function<void(const std::exception_ptr&)> end{};
};

/// The jobs that one request has on the compute thread. Their callbacks may refer to anything that
/// outlives this object.
class Jobs {
 public:
  explicit Jobs(std::stop_token stop) : stop_(std::move(stop)) {}
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  /// Cancels those that are left, and waits until they have ended.
  ~Jobs();

  /// For one more job.
  JobLink link();

  /// Has `wait` make a call, so that nothing slow or foreign runs on the compute thread.
  void post(std::function<void()> call);

  /// Makes the posted calls in order, until all jobs have ended. Throws what a job or a call threw,
  /// or `Cancelled`.
  void wait();

 private:
  std::stop_token stop_;
  std::stop_source abandon_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> calls_;
  int open_ = 0;
};

}  // namespace stillframe
