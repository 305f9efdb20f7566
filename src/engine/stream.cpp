#include "stillframe/stream.h"

#include <utility>

#include "base/cancellation.h"
#include "engine/stream_state.h"

namespace stillframe {

StreamState::StreamState(Job job)
    : thread_([this, job = std::move(job)]() mutable { run(std::exchange(job, nullptr)); }) {}

void StreamState::run(Job job) {
  const auto on_progress = [this](const Progress& progress) { add(progress); };
  const auto on_step = [this](int index, const AnswerStep& step, const Completion& /*so_far*/) {
    add(Delta{index, step.text, step.token, step.finish_reason, step.reasoning, step.tool_calls});
  };
  // The reader looks at these two only once `has_ended_` is set.
  try {
    completions_ = job(stop_.get_token(), on_progress, on_step);
  } catch (const Cancelled& cancelled) {
    failure_ =
        std::make_exception_ptr(Error({.kind = ErrorKind::kCancelled, .cause = cancelled.what()}));
  } catch (...) {
    failure_ = std::current_exception();
  }
  job = nullptr;
  const std::scoped_lock lock(mutex_);
  has_ended_ = true;
  changed_.notify_all();
}

void StreamState::add(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  if (!wants_deltas_) return;
  progress_[progress.stage] = {std::string(progress.subject), progress.done, progress.total};
  changed_.notify_all();
}

void StreamState::add(Delta delta) {
  const std::scoped_lock lock(mutex_);
  if (!wants_deltas_) return;
  deltas_.push_back(std::move(delta));
  changed_.notify_all();
}

std::optional<Delta> StreamState::next(const ProgressCallback& on_progress) {
  const auto has_news = [this] { return !progress_.empty() || !deltas_.empty() || has_ended_; };
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop_.get_token(), has_news);
    if (stop_.stop_requested()) return std::nullopt;
    if (!progress_.empty()) {
      const auto reports = std::exchange(progress_, {});
      lock.unlock();
      for (const auto& [stage, report] : reports) {
        if (on_progress) on_progress({stage, report.subject, report.done, report.total});
      }
    } else if (!deltas_.empty()) {
      Delta delta = std::move(deltas_.front());
      deltas_.pop_front();
      return delta;
    } else {
      if (failure_) std::rethrow_exception(failure_);
      return std::nullopt;
    }
  }
}

std::vector<Completion> StreamState::result() {
  std::unique_lock lock(mutex_);
  wants_deltas_ = false;
  progress_.clear();
  deltas_.clear();
  changed_.wait(lock, [this] { return has_ended_; });
  if (failure_) std::rethrow_exception(failure_);
  return completions_;
}

Stream::Stream(std::unique_ptr<StreamState> state) : state_(std::move(state)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

std::optional<Delta> Stream::next(const ProgressCallback& on_progress) {
  return state_->next(on_progress);
}

std::vector<Completion> Stream::result() { return state_->result(); }

void Stream::cancel() { state_->cancel(); }

}  // namespace stillframe
