#include "engine/compute/worker.h"

namespace stillframe {

Worker::Worker(const Network& network, const StackCosts& decoder_costs, Platform& platform,
               const StepLimits& limits)
    : loop_(network, decoder_costs, platform, limits),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

JobId Worker::open_job(OnEnd on_end) {
  const std::scoped_lock lock(mutex_);
  open_jobs_.emplace(next_job_, std::move(on_end));
  return next_job_++;
}

void Worker::send(JobId job, Message message) {
  const std::scoped_lock lock(mutex_);
  inbox_.emplace_back(job, std::move(message));
  has_news_ = true;
  woken_.notify_one();
}

void Worker::post(std::function<void(StepLoop&)> call) {
  send(open_job([](const std::exception_ptr&) {}),
       [call = std::move(call)](StepLoop& loop, JobId job) {
         call(loop);
         loop.end(job, nullptr);
       });
}

void Worker::end(JobId job, std::exception_ptr failure) {
  send(job, [failure = std::move(failure)](StepLoop& loop, JobId id) { loop.end(id, failure); });
}

void Worker::wake() {
  const std::scoped_lock lock(mutex_);
  has_news_ = true;
  woken_.notify_one();
}

WorkerStats Worker::stats() const {
  const std::scoped_lock lock(mutex_);
  return {scheduler_stats_,
          since_progress_ ? since_progress_->elapsed() : Stopwatch::Clock::duration()};
}

void Worker::run(const std::stop_token& stop) {
  while (true) {
    handle_messages();
    const bool has_run = step();
    publish();
    if (has_run) continue;
    std::unique_lock lock(mutex_);
    since_progress_.reset();
    if (!woken_.wait(lock, stop, [&] { return has_news_; })) return;
  }
}

void Worker::handle_messages() {
  std::unique_lock lock(mutex_);
  has_news_ = false;
  since_progress_.emplace();
  if (inbox_.empty()) return;
  auto messages = std::exchange(inbox_, {});
  std::erase_if(messages, [&](const auto& entry) { return !open_jobs_.contains(entry.first); });
  lock.unlock();

  for (auto& [job, message] : messages) {
    try {
      std::exchange(message, {})(loop_, job);
    } catch (...) {
      loop_.end(job, std::current_exception());
    }
  }
  publish();  // So that a cancelled request does not wait for the next step too.
}

bool Worker::step() {
  try {
    return loop_.step();
  } catch (...) {
    // The runners catch what one job or the device throws, so this is a bug or a lack of memory. It
    // fails the jobs under way, and the thread lives on to serve the next ones.
    const std::scoped_lock lock(mutex_);
    for (const auto& [job, on_end] : open_jobs_) loop_.end(job, std::current_exception());
    return false;
  }
}

void Worker::publish() {
  std::unique_lock lock(mutex_);
  scheduler_stats_ = loop_.stats();  // First, so that a request that has ended is not counted.
  for (const auto& [job, failure] : loop_.take_endings()) {
    const auto ended = open_jobs_.extract(job);
    if (!ended) continue;
    lock.unlock();
    ended.mapped()(failure);
    lock.lock();
  }
}

}  // namespace stillframe
