#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "stillframe/watch.h"

namespace stillframe::cli {

/// If there is a report at `path`, renames it after the time of its last change:
/// door.2026-05-04T18-30-00Z.html. What a camera showed cannot be watched again.
void keep_earlier_report(const std::filesystem::path& path);

/// `watch --report`: one HTML file with no script and no link to another.
class Report {
 public:
  /// Fails if the file could not be written, but leaves an earlier one alone until there is news.
  Report(std::filesystem::path path, std::string source, const WatchOptions& options);

  void add(const WatchEvent& event);
  void advance_to(double time) { time_ = time; }

  /// Writes it if it has news and has not been written lately, so that a camera's is never far
  /// behind.
  void keep_up_to_date();
  /// Writes it now, if it has news. The file is replaced in one step, so it is always whole.
  void save();

 private:
  std::string html() const;
  std::string figures() const;
  std::string timeline() const;
  std::string cards() const;
  /// The first and the last second of the timeline.
  std::pair<double, double> span() const;
  std::size_t lane_of(const EventEnd& event) const;
  std::filesystem::path temporary_path() const;

  std::filesystem::path path_;
  std::string source_;
  std::vector<std::optional<std::string>> topics_;
  double start_;
  double time_;
  std::deque<EventEnd> events_;  // The latest, so that memory is bounded.
  std::int64_t events_dropped_ = 0;
  std::deque<std::string> warnings_;
  std::optional<WatchSummary> summary_;
  bool has_news_ = false;
  std::optional<Stopwatch> since_saved_;
};

}  // namespace stillframe::cli
