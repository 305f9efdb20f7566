#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/watch/describer.h"
#include "engine/watch/run_watch.h"

namespace stillframe {

/// Sends a watch's events out, and gives each end its description. That takes seconds, for which a
/// live watch must not look away, so it has a thread of its own. Only the later events of the same
/// question wait for it.
class EventOutbox {
 public:
  EventOutbox(Runner& runner, const WatchOptions& options, const WatchControl& control);

  void send(EventStart start);
  /// Waits if many descriptions are under way already.
  void send(EventEnd end, const EventFrames& frames);
  void warn(const Diagnostic& warning);
  /// Waits until all has been sent.
  void flush();
  /// Flushes, and sends the summary with the counts of events and the warnings filled in.
  void close(WatchSummary summary);

 private:
  struct Pending {
    std::optional<std::string> question;
    WatchEvent event;
    std::vector<TimedPicture> frames{};  ///< To describe it from, if it is an end.
  };

  void send(Pending pending);
  void wait_until_at_most(std::size_t count, std::unique_lock<std::mutex>& lock);
  void describe_pending(const std::stop_token& closed);

  const WatchControl& control_;
  Spelling spelling_;
  bool wants_thumbnails_;
  std::stop_source abandoned_;
  std::optional<Describer> describer_;

  std::mutex mutex_;  // It is held while `on_event` runs.
  std::condition_variable_any changed_;
  std::deque<Pending> pending_;
  std::exception_ptr failure_;
  std::int64_t events_ = 0;
  std::vector<std::string> warnings_;
  std::jthread thread_;  // Last, so that it is joined before the other members go.
};

}  // namespace stillframe
