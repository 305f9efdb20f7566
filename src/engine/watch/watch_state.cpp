#include "engine/watch/watch_state.h"

#include <utility>

#include "base/cancellation.h"

namespace stillframe {

WatchState::WatchState(Job job)
    : thread_([this, job = std::move(job)](const std::stop_token& cancel) mutable {
        run(std::exchange(job, nullptr), cancel);
      }) {}

void WatchState::run(Job job, const std::stop_token& cancel) {
  const auto on_event = [&](WatchEvent event) {
    constexpr std::size_t kMostUnread = 256;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, cancel, [&] { return events_.size() < kMostUnread; });
    throw_if_stopped(cancel);
    events_.push_back(std::move(event));
    changed_.notify_all();
  };
  const auto on_progress = [&](const WatchProgress& progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
    changed_.notify_all();
  };
  try {
    job({.stop = stop_.get_token(),
         .cancel = cancel,
         .on_event = on_event,
         .on_progress = on_progress});
  } catch (...) {
    failure_ = std::current_exception();  // The reader looks at it only once `has_ended_` is set.
  }
  job = nullptr;
  const std::scoped_lock lock(mutex_);
  has_ended_ = true;
  changed_.notify_all();
}

bool WatchState::wait_for(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, time, [&] { return !events_.empty() || has_ended_; });
}

std::optional<WatchEvent> WatchState::next(
    const std::function<void(const WatchProgress&)>& on_progress) {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !events_.empty() || progress_ || has_ended_; });
    if (!events_.empty()) {
      WatchEvent event = std::move(events_.front());
      events_.pop_front();
      changed_.notify_all();
      return event;
    }
    if (has_ended_) {
      if (failure_) std::rethrow_exception(failure_);
      return std::nullopt;
    }
    const WatchProgress progress = *std::exchange(progress_, std::nullopt);
    lock.unlock();
    if (on_progress) on_progress(progress);
  }
}

Watch::Watch(std::unique_ptr<WatchState> state) : state_(std::move(state)) {}
Watch::Watch(Watch&&) noexcept = default;
Watch& Watch::operator=(Watch&&) noexcept = default;
Watch::~Watch() = default;

std::optional<WatchEvent> Watch::next(
    const std::function<void(const WatchProgress&)>& on_progress) {
  return state_->next(on_progress);
}

void Watch::stop() { state_->stop(); }

}  // namespace stillframe
