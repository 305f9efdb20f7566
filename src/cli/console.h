#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/stopwatch.h"
#include "stillframe/progress.h"

namespace stillframe::cli {

/// Rounds a time for people to read: "40 seconds", "3 minutes".
std::string roughly(std::chrono::duration<double> time);

/// "[#####               ]"
std::string progress_bar(std::int64_t done, std::int64_t total);

/// Writes results to standard output, and everything else to standard error. If that is a terminal,
/// its last line shows progress, and is erased before anything is printed. Any thread may use it.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_progress(); }

  ProgressCallback progress_listener();

  /// Writes to standard output. Control characters other than line breaks and tabs are escaped.
  void print(std::string_view result);
  /// Writes one line to standard error.
  void note(std::string_view line);
  /// Shows the state of a long task: in place on a terminal, or else as a line every few seconds.
  void status(std::string_view line);
  /// Writes each warning, unless it has been written before.
  void warn(std::span<const std::string> warnings);

 private:
  void show(const Progress& progress);
  void draw(std::string task, std::string_view line);
  void clear_progress();

  std::recursive_mutex mutex_;
  bool is_terminal_;
  bool has_status_ = false;
  std::string task_;  // What the progress line shows; empty if there is none.
  Stopwatch since_drawn_;
  std::set<std::string> warned_;
};

}  // namespace stillframe::cli
