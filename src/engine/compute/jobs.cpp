#include "engine/compute/jobs.h"

#include "base/cancellation.h"

namespace stillframe {

Jobs::~Jobs() {
  abandon_.request_stop();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return open_ == 0; });
}

JobLink Jobs::link() {
  const std::scoped_lock lock(mutex_);
  ++open_;
  return {abandon_.get_token(), [this](const std::exception_ptr& failure) {
            const std::scoped_lock ending(mutex_);
            if (failure) calls_.emplace_back([failure] { std::rethrow_exception(failure); });
            --open_;
            changed_.notify_all();
          }};
}

void Jobs::post(std::function<void()> call) {
  const std::scoped_lock lock(mutex_);
  calls_.push_back(std::move(call));
  changed_.notify_all();
}

void Jobs::wait() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop_, [&] { return !calls_.empty() || open_ == 0; });
    throw_if_stopped(stop_);
    if (calls_.empty()) return;
    const std::function<void()> call = std::move(calls_.front());
    calls_.pop_front();
    lock.unlock();
    call();
  }
}

}  // namespace stillframe
