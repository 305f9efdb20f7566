#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "engine/runner.h"
#include "feed/feed.h"
#include "stillframe/watch.h"

namespace stillframe {

/// How a watch is steered and heard. An exception from a callback fails the watch.
struct WatchControl {
  std::stop_token stop{};    ///< Ends it as if its source had ended.
  std::stop_token cancel{};  ///< Abandons it: it throws `Cancelled`, and leaves its events open.
  /// It is called from two threads, but never from both at once.
  std::function<void(WatchEvent)> on_event{};
  /// Called once the source is open, after each sample, and now and then while a camera is away.
  std::function<void(const WatchProgress&)> on_progress{};
  std::string cache_salt{};     ///< For descriptions: see `RequestOptions`.
  Spelling spelling = nullptr;  ///< For warnings. By default, the model's.
};

feed::Source feed_source_of(const WatchRequest& request);

/// Watches the source to its end, on this thread:
///
///     Feed -> MotionGate -> PatchPlanner -> FrameQuestions -> AlertRule -> EventTracker ->
///     EventOutbox
void run_watch(Runner& runner, const feed::Source& source, const WatchOptions& options,
               const WatchControl& control);

}  // namespace stillframe
