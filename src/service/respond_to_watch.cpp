#include "service/respond_to_watch.h"

#include <atomic>

#include "openai/errors.h"
#include "openai/response_writer.h"
#include "options/spelling.h"

namespace stillframe::service {

Outcome respond_to_watch(Call& call, std::string body, const SendEvent& send_event,
                         std::stop_token stop) {
  const auto [api, source] = call.open_watch(std::move(body));
  Outcome outcome{.status = openai::kOk, .id = call.id()};
  std::atomic<bool> has_begun = false;
  const auto send = [&](std::string text) {
    has_begun = true;
    send_event(std::move(text));
  };

  const auto on_event = [&](const WatchEvent& event) {
    send(openai::Event{openai::dump(openai::json_of(event, api.options))}.text());
    if (const auto* summary = std::get_if<WatchSummary>(&event)) {
      outcome.summary =
          fmt::format("duration_s={:.0f} events={} frames={} frames_encoded={}", summary->duration,
                      summary->events, summary->frames, summary->frames_encoded);
    }
  };
  // Without `progress` a comment is sent in its place. The first tells the client that the watch is
  // under way, and the others keep proxies from closing a quiet connection.
  const std::chrono::milliseconds pause(api.reports_progress ? 250 : 10'000);
  std::optional<Stopwatch> since_progress;
  const auto on_progress = [&](const WatchProgress& progress) {
    if (since_progress && since_progress->elapsed() < pause) return;
    since_progress.emplace();
    send(api.reports_progress ? openai::Event{openai::dump(openai::json_of(progress))}.text()
                              : ": watching\n\n");
  };

  try {
    call.watch(source, api.options,
               {.stop = std::move(stop),
                .on_event = on_event,
                .on_progress = on_progress,
                .cache_salt = api.cache_salt,
                .spelling = options::spell_as_watch_field});
  } catch (const std::exception&) {
    if (!has_begun) throw;
    outcome = call.failure();
    send(openai::Event{std::exchange(outcome.body, {})}.text());
  }
  return outcome;
}

}  // namespace stillframe::service
