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

/// "40 seconds", "3 minutes".
std::string roughly(std::chrono::duration<double> time);

/// Results go to standard output, and all else to standard error. If that is a terminal, one line
/// of it shows progress, and gives way to whatever is printed next. Any thread may use it.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_progress(); }

  ProgressCallback progress_listener();

  /// Writes and flushes. Control characters are escaped, but for line breaks and tabs.
  void print(std::string_view result);
  /// One line on standard error.
  void note(std::string_view line);
  /// How a long task stands. Where that cannot be redrawn, it is noted now and then.
  void status(std::string_view line);
  /// Notes those that have not been noted before.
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
