#include "engine/watch/event_outbox.h"

#include <algorithm>

#include "base/cancellation.h"
#include "media/image_file.h"
#include "media/resize.h"

namespace stillframe {
namespace {

constexpr std::size_t kMostPending = 4;
constexpr std::size_t kMostWarnings = 100;

std::string thumbnail_of(const Image& picture) {
  return encode_jpeg(resize(picture, shrunk_to(picture.size, 384 * 216), Filter::kBicubic));
}

}  // namespace

EventOutbox::EventOutbox(Runner& runner, const WatchOptions& options, const WatchControl& control)
    : control_(control),
      spelling_(control.spelling != nullptr ? control.spelling : runner.model()->spelling),
      wants_thumbnails_(options.thumbnails) {
  if (!options.describe) return;
  describer_.emplace(runner, *options.describe, options.sampling,
                     RequestOptions{.cache_salt = control.cache_salt,
                                    .has_live_reader = false,
                                    .stop = abandoned_.get_token()});
  thread_ = std::jthread([this](const std::stop_token& closed) {
    const std::stop_callback on_close(closed, [this] { abandoned_.request_stop(); });
    try {
      describe_pending(closed);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

void EventOutbox::send(EventStart start) {
  ++events_;
  send(Pending{start.question, start});
}

void EventOutbox::send(EventEnd end, const EventFrames& frames) {
  if (wants_thumbnails_) end.thumbnail_jpeg = thumbnail_of(frames.best());
  send(Pending{end.question, end, describer_ ? frames.spread() : std::vector<TimedPicture>()});
}

void EventOutbox::warn(const Diagnostic& warning) {
  const std::scoped_lock lock(mutex_);
  const std::string text = warning.text(spelling_);
  if (warnings_.size() < kMostWarnings) warnings_.push_back(text);
  control_.on_event(WatchWarning{text});
}

void EventOutbox::flush() {
  std::unique_lock lock(mutex_);
  wait_until_at_most(0, lock);
}

void EventOutbox::close(WatchSummary summary) {
  std::unique_lock lock(mutex_);
  wait_until_at_most(0, lock);
  summary.events = events_;
  summary.warnings = warnings_;
  control_.on_event(std::move(summary));
}

void EventOutbox::send(Pending pending) {
  std::unique_lock lock(mutex_);
  const bool must_wait = !pending.frames.empty() ||
                         std::ranges::count(pending_, pending.question, &Pending::question) > 0;
  if (!must_wait) return control_.on_event(std::move(pending.event));
  wait_until_at_most(kMostPending - 1, lock);
  pending_.push_back(std::move(pending));
  changed_.notify_all();
}

void EventOutbox::wait_until_at_most(std::size_t count, std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, control_.cancel, [&] { return pending_.size() <= count || failure_; });
  throw_if_stopped(control_.cancel);
  if (failure_) std::rethrow_exception(failure_);
}

void EventOutbox::describe_pending(const std::stop_token& closed) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, closed, [&] { return !pending_.empty(); })) {
    Pending& next = pending_.front();  // A deque keeps it in place while more are added.
    if (auto* end = std::get_if<EventEnd>(&next.event)) {
      lock.unlock();
      try {
        end->description = describer_->describe(next.frames);
      } catch (const Error& error) {
        warn(about(fmt::format("the event at {:.1f} s has no description", end->start.seconds),
                   error.diagnostic()));
      }
      lock.lock();
    }
    control_.on_event(std::move(next.event));
    pending_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace stillframe
