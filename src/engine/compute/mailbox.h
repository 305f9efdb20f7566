#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>

#include "base/cancellation.h"

namespace stillframe {

/// Carries calls from the compute thread to a request's own, so that nothing slow, and no code of a
/// user's, ever runs on the compute thread.
class Mailbox {
 public:
  explicit Mailbox(std::stop_token stop) : stop_(std::move(stop)) {}

  /// Any thread may call it.
  void post(std::function<void()> call) {
    const std::scoped_lock lock(mutex_);
    calls_.push_back(std::move(call));
    posted_.notify_one();
  }

  /// Makes the posted calls in order, and waits for more until they have made `is_done` true.
  /// Throws what a call throws, or `Cancelled`.
  void run_until(const std::function<bool()>& is_done) {
    while (true) {
      throw_if_stopped(stop_);
      const bool must_wait = !is_done();
      std::unique_lock lock(mutex_);
      if (!must_wait && calls_.empty()) return;
      if (!posted_.wait(lock, stop_, [&] { return !calls_.empty(); })) continue;
      const std::function<void()> call = std::move(calls_.front());
      calls_.pop_front();
      lock.unlock();
      call();
    }
  }

 private:
  std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> calls_;
};

}  // namespace stillframe
