#include "engine/watch/run_watch.h"

#include "base/cancellation.h"
#include "engine/watch/watcher.h"
#include "options/checks.h"

namespace stillframe {
namespace {

feed::FeedOptions feed_options_of(const WatchOptions& options, int threads, std::stop_token stop) {
  return {.fps = options.fps,
          .range = {options.start, options.end},
          .track = options.video_track,
          .is_live = options.live,
          .keeps_gaps = options.keep_gaps,
          .threads = threads,
          .stop = std::move(stop)};
}

/// Returns the summary, without what the outbox knows.
WatchSummary play(Runner& runner, const feed::Source& source, const WatchOptions& options,
                  const WatchControl& control, EventOutbox& outbox, const std::stop_token& stop) {
  WatchLease lease(runner, options);
  // The rule comes before the feed. It takes a moment, by which a camera would be ahead from the
  // start.
  std::optional<AlertRule> rule;
  if (!options.when.empty()) rule.emplace(options.when).calibrate(runner, stop);
  feed::Feed feed(source, feed_options_of(options, runner.memory().costs.threads, stop));
  Watcher watcher(runner, feed, options, rule ? &*rule : nullptr, lease, outbox, control, stop);

  std::exception_ptr failure;
  try {
    feed.play(watcher);
    watcher.finish(feed.stats().time);
  } catch (const Cancelled&) {
    throw_if_stopped(control.cancel);
  } catch (...) {
    failure = std::current_exception();
  }
  watcher.interrupt(feed.stats().time);
  outbox.flush();
  if (failure) std::rethrow_exception(failure);
  return watcher.summary();
}

}  // namespace

feed::Source feed_source_of(const WatchRequest& request) {
  if (const auto* file = std::get_if<MediaFile>(&request.source)) return file->path;
  if (const auto* url = std::get_if<StreamUrl>(&request.source)) return feed::Address{url->url};
  const std::span<const std::uint8_t> bytes = std::get<Bytes>(request.source).view();
  return source_of_bytes("the video", {bytes.begin(), bytes.end()});
}

void run_watch(Runner& runner, const feed::Source& source, const WatchOptions& options,
               const WatchControl& control) {
  options::check(options);
  std::stop_source stop;
  const std::stop_callback on_stop(control.stop, [&] { stop.request_stop(); });
  const std::stop_callback on_cancel(control.cancel, [&] { stop.request_stop(); });
  EventOutbox outbox(runner, options, control);
  WatchSummary summary{.source = feed::name_of(source)};
  try {
    summary = play(runner, source, options, control, outbox, stop.get_token());
  } catch (const Cancelled&) {
    throw_if_stopped(control.cancel);  // Or else it was stopped before its source was open.
  }
  outbox.close(std::move(summary));
}

}  // namespace stillframe
