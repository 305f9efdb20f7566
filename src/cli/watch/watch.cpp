#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <thread>

#include "cli/commands.h"
#include "cli/load_service.h"
#include "cli/stop_signals.h"
#include "cli/watch/report.h"
#include "cli/watch/webhook.h"
#include "cli/watch/wording.h"
#include "engine/watch/run_watch.h"
#include "engine/watch/subject.h"
#include "media/source.h"
#include "net/url.h"
#include "openai/watch.h"

namespace stillframe::cli {
namespace {

/// Has the first SIGINT or SIGTERM stop the watch. A second one, or one while there is no watch,
/// ends the process.
class Interrupts {
 public:
  Interrupts()
      : thread_([this](const std::stop_token& closed) {
          while (!signals_.wait_until([&] { return closed.stop_requested(); })) {
            constexpr int kInterrupted = 128 + SIGINT;
            if (!is_watching_ || !stop_.request_stop()) std::quick_exit(kInterrupted);
          }
        }) {}

  std::stop_token start_watching() {
    is_watching_ = true;
    return stop_.get_token();
  }

 private:
  StopSignals signals_;
  std::stop_source stop_;
  std::atomic<bool> is_watching_ = false;
  std::jthread thread_;
};

std::string line_of(const EventStart& start) {
  const std::string probability =
      start.question ? fmt::format("  ({:.2f})", start.probability) : "";
  return fmt::format("{:>8}  start  {}{}\n", moment_text(start.start), topic_text(start.question),
                     probability);
}

std::string line_of(const EventEnd& end) {
  std::string line =
      fmt::format("{:>8}  end    {}  ({})\n", moment_text(end.end), topic_text(end.question),
                  length_text(end.end.seconds - end.start.seconds));
  if (!end.description) return line;
  std::string description = *end.description;
  std::ranges::replace(description, '\n', ' ');
  return fmt::format("{}{:17}{}\n", line, "", description);
}

std::string closing_line(const WatchSummary& summary, double seconds, const std::string& device) {
  return fmt::format(
      "{} event{} in {} | watched in {} | asked about {} of {} frames, decoded {} of {} | {}",
      summary.events, summary.events == 1 ? "" : "s", length_text(summary.duration),
      length_text(seconds), summary.frames_encoded, summary.frames, summary.frames_decoded,
      summary.source_frames, device);
}

/// Everywhere that the events go. Only standard output can fail the watch.
class Outputs {
 public:
  Outputs(const Settings& settings, const std::string& source, Console& console)
      : settings_(settings), console_(console) {
    if (const auto& path = settings.command.report) report_.emplace(*path, source, settings.watch);
    if (const auto& url = settings.command.webhook) {
      webhook_.emplace(*url,
                       [&console](const std::string& line) { console.note("warning: " + line); });
    }
  }

  void send(const WatchEvent& event) {
    const std::string json = openai::dump(openai::json_of(event, settings_.watch));
    if (webhook_) webhook_->post(json);
    if (report_) report_->add(event);
    if (const auto* warning = std::get_if<WatchWarning>(&event))
      console_.note("warning: " + warning->message);
    if (settings_.command.json) {
      console_.print(json + "\n");
    } else if (const auto* start = std::get_if<EventStart>(&event)) {
      console_.print(line_of(*start));
    } else if (const auto* end = std::get_if<EventEnd>(&event)) {
      console_.print(line_of(*end));
    }
  }

  void show(const WatchProgress& progress) {
    if (!since_status_) advise_on_wording();
    if (report_) update_report(progress.time);
    if (!progress.end) {
      if (!since_status_) console_.note("Watching; Ctrl-C ends it");
      since_status_.emplace();
    } else if (!since_status_ || since_status_->elapsed() > std::chrono::milliseconds(100)) {
      since_status_.emplace();
      const double start = settings_.watch.start.value_or(0);
      console_.status(fmt::format(
          "Watching {} {} of {}",
          progress_bar(std::llround(progress.time - start), std::llround(*progress.end - start)),
          position_text(progress.time), position_text(*progress.end)));
    }
  }

  void close() {
    if (const std::int64_t lost = webhook_ ? webhook_->close() : 0; lost > 0) {
      console_.note(fmt::format("warning: {} event(s) never reached the webhook", lost));
    }
    if (report_) report_->save();
  }

 private:
  void advise_on_wording() {
    const auto has_subject = [](const std::string& text) { return subject_of(text).has_value(); };
    if (std::ranges::all_of(settings_.watch.when, has_subject)) return;
    console_.note(R"(note: a small model is far more reliable with "Is there a THING?")");
  }

  void update_report(double time) try {
    report_->advance_to(time);
    report_->keep_up_to_date();
  } catch (const Error& error) {
    console_.warn(std::array{std::string(error.what())});  // A full disk must not stop the alerts.
  }

  const Settings& settings_;
  Console& console_;
  std::optional<Report> report_;
  std::optional<Webhook> webhook_;
  std::optional<Stopwatch> since_status_;
};

}  // namespace

void watch(Settings settings, const std::string& word, Console& console) {
  Interrupts interrupts;
  prepare_for_long_run();
  WatchRequest request{MediaFile{word == "-" ? kStandardInput : word}, settings.watch};
  if (net::is_url(word)) request.source = StreamUrl{word};
  request.options.thumbnails |= settings.command.report.has_value();
  const feed::Source source = feed_source_of(request);
  // A bad file is refused without waiting for a download.
  feed::check_file(source, settings.watch.video_track);
  Outputs outputs(settings, feed::name_of(source), console);

  // No frame comes twice, so there is nothing for the caches to keep.
  settings.engine.enable_prefix_caching = false;
  settings.engine.encoder_cache_bytes = 0;
  settings.model.on_progress = console.progress_listener();
  console.warn(settings.warnings);
  Engine engine(Processor(settings.model), settings.engine);
  console.warn(engine.warnings());

  if (std::error_code ignored;
      settings.command.report && !std::filesystem::is_regular_file(word, ignored)) {
    keep_earlier_report(*settings.command.report);
  }
  const Stopwatch stopwatch;
  Watch watch = engine.watch(std::move(request));
  const std::stop_callback on_interrupt(interrupts.start_watching(), [&] { watch.stop(); });
  WatchSummary summary;
  try {
    while (const auto event = watch.next(std::bind_front(&Outputs::show, &outputs))) {
      outputs.send(*event);
      if (const auto* last = std::get_if<WatchSummary>(&*event)) summary = *last;
    }
  } catch (const std::exception&) {
    try {
      outputs.close();
    } catch (const Error& error) {
      console.note(fmt::format("warning: {}", error.what()));  // It must not hide the first.
    }
    throw;
  }
  const std::chrono::duration<double> time = stopwatch.elapsed();
  outputs.close();
  console.note(closing_line(summary, time.count(), engine.device()));
}

}  // namespace stillframe::cli
