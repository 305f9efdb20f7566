#include "cli/watch/report.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/base64.h"
#include "base/error.h"
#include "base/file.h"
#include "cli/watch/wording.h"
#include "text/utf8.h"

namespace stillframe::cli {
namespace {

constexpr std::size_t kMostEvents = 2000;
constexpr std::size_t kMostWarningsShown = 100;
constexpr std::size_t kColours = 5;  // The style has this many.

constexpr std::string_view kStyle =
#include "cli/watch/report_style.inc"
    ;

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : to_valid_utf8(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

std::string figure(std::string_view value, std::string_view label) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", label, value);
}

/// A round number of seconds that divides `length` into eight parts or fewer.
double tick_step(double length) {
  constexpr std::array kSteps{1,   2,   5,    10,   20,   30,   60,    120,
                              300, 600, 1200, 1800, 3600, 7200, 10800, 21600};
  const auto* const step =
      std::ranges::lower_bound(kSteps, length / 8, {}, [](double each) { return each; });
  constexpr double kHalfDay = 12 * 3600;
  return step != kSteps.end() ? *step : kHalfDay * std::ceil(length / 8 / kHalfDay);
}

}  // namespace

void keep_earlier_report(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  std::filesystem::path dated = path;
  // A name is taken only if two reports were last written within one second.
  for (std::time_t time = status.st_mtime; exists(dated); ++time) {
    dated = std::filesystem::path(path).replace_extension(
        fmt::format("{:%FT%H-%M-%SZ}.html", fmt::gmtime(time)));
  }
  std::error_code error;
  rename(path, dated, error);
  if (error) fail("{}: cannot be renamed: {}", path.string(), error.message());
}

Report::Report(std::filesystem::path path, std::string source, const WatchOptions& options)
    : path_(std::move(path)),
      source_(std::move(source)),
      topics_(options.when.begin(), options.when.end()),
      start_(options.start.value_or(0)),
      time_(start_) {
  if (topics_.empty()) topics_.emplace_back();
  const std::filesystem::path folder = absolute(path_).parent_path();
  if (access(folder.c_str(), W_OK) != 0 || is_directory(path_)) {
    fail("{}: cannot be written", path_.string());
  }
}

void Report::add(const WatchEvent& event) {
  if (const auto* end = std::get_if<EventEnd>(&event)) {
    events_.insert(
        std::ranges::upper_bound(events_, end->start.seconds, {},
                                 [](const EventEnd& each) { return each.start.seconds; }),
        *end);
    time_ = std::max(time_, end->end.seconds);
    if (events_.size() > kMostEvents) {
      events_.pop_front();
      ++events_dropped_;
    }
  } else if (const auto* warning = std::get_if<WatchWarning>(&event)) {
    warnings_.push_back(warning->message);
    if (warnings_.size() > kMostWarningsShown) warnings_.pop_front();
  } else if (const auto* summary = std::get_if<WatchSummary>(&event)) {
    summary_ = *summary;
    time_ = start_ + summary->duration;
    if (summary->frames == 0) return;  // It was stopped before it had begun.
  } else {
    return;
  }
  has_news_ = true;
}

void Report::keep_up_to_date() {
  if (!since_saved_ || since_saved_->elapsed() > std::chrono::seconds(10)) save();
}

void Report::save() {
  if (!has_news_) return;
  since_saved_.emplace();
  write_file(temporary_path(), html());
  std::error_code error;
  rename(temporary_path(), path_, error);
  if (error) fail("{}: cannot be written: {}", path_.string(), error.message());
  has_news_ = false;
}

std::string Report::html() const {
  std::string notes;
  if (!summary_) notes += "<li>The watch had not finished when this was written.</li>\n";
  if (events_dropped_ > 0)
    notes += fmt::format("<li>The first {} events are left out.</li>\n", events_dropped_);
  for (const std::string& warning : warnings_)
    notes += fmt::format("<li>{}</li>\n", escaped(warning));
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0} - Stillframe</title>
<style>{1}</style>
</head>
<body>
<header><h1>{0}</h1><p>Watched by Stillframe</p></header>
<dl class="figures">
{2}</dl>
<section class="timeline" aria-label="Timeline">
{3}</section>
<ul class="notes">{4}</ul>
<ol class="events">
{5}</ol>
</body>
</html>
)",
                     escaped(source_), kStyle, figures(), timeline(), notes, cards());
}

std::string Report::figures() const {
  std::string html = figure(length_text(time_ - start_), "watched") +
                     figure(std::to_string(std::ssize(events_) + events_dropped_), "events");
  if (!summary_) return html;
  const WatchSummary& all = *summary_;
  if (topics_.front()) {
    html += figure(fmt::format("{}%", percent_skipped(all)),
                   fmt::format("skipped as still: {} of {} frames were asked about",
                               all.frames_encoded, all.frames));
  }
  const std::int64_t undecoded = std::max<std::int64_t>(all.source_frames - all.frames_decoded, 0);
  return html +
         figure(fmt::format("{}%", 100 * undecoded / std::max<std::int64_t>(all.source_frames, 1)),
                fmt::format("of its {} frames were never decoded", all.source_frames));
}

std::string Report::timeline() const {
  const auto [first, last] = span();
  const auto percent = [&](double seconds) { return 100 * seconds / (last - first); };
  std::vector<std::string> lanes(topics_.size());
  for (std::size_t i = 0; i < events_.size(); ++i) {
    const EventEnd& event = events_[i];
    lanes[lane_of(event)] += fmt::format(
        R"(<a href="#e{}" title="{} to {}" style="left:{:.3f}%;width:{:.3f}%"></a>)", i,
        moment_text(event.start), moment_text(event.end), percent(event.start.seconds - first),
        percent(event.end.seconds - event.start.seconds));
  }
  std::string html;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    html += fmt::format("<h2 dir=\"auto\">{}</h2><div class=\"lane c{}\">{}</div>\n",
                        escaped(topic_text(topics_[lane])), lane % kColours, lanes[lane]);
  }

  // A camera's axis has times of day, counted from any moment that has both kinds of time.
  const Moment known = summary_ ? summary_->start : events_.empty() ? Moment() : events_.back().end;
  const double step = tick_step(last - first);
  html += "<div class=\"axis\">";
  for (auto tick = std::llround(std::ceil(first / step)); tick * step < last - step / 3; ++tick) {
    const Moment moment = known.at(tick * step);
    html += fmt::format(R"(<span style="left:{:.3f}%">{}</span>)", percent(moment.seconds - first),
                        moment_text(moment));
  }
  return html + "</div>\n";
}

std::string Report::cards() const {
  std::string html;
  for (std::size_t i = 0; i < events_.size(); ++i) {
    const EventEnd& event = events_[i];
    const std::string probability =
        event.question ? fmt::format(" &middot; {:.2f}", event.probability) : "";
    html += fmt::format(
        R"(<li id="e{}" class="c{}"><img alt="" src="data:image/jpeg;base64,{}">)"
        R"(<h3>{} to {} <small>{}{}</small></h3><p class="topic" dir="auto">{}</p><p dir="auto">{}</p></li>)"
        "\n",
        i, lane_of(event) % kColours, encode_base64(event.thumbnail_jpeg),
        moment_text(event.start, /*with_date=*/true), moment_text(event.end),
        length_text(event.end.seconds - event.start.seconds), probability,
        escaped(topic_text(event.question)), escaped(event.description.value_or("")));
  }
  return html;
}

std::pair<double, double> Report::span() const {
  const double first = events_dropped_ > 0 ? events_.front().start.seconds : start_;
  return {first, std::max(time_, first + 1)};
}

std::size_t Report::lane_of(const EventEnd& event) const {
  return std::ranges::find(topics_, event.question) - topics_.begin();
}

std::filesystem::path Report::temporary_path() const {
  return path_.parent_path() / fmt::format(".{}.{}", path_.filename().string(), getpid());
}

}  // namespace stillframe::cli
