#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/numbers.h"
#include "text/utf8.h"

namespace stillframe::cli {
namespace {

using Stage = Progress::Stage;

constexpr std::string_view kEraseLine = "\r\033[K";

std::string_view verb(Stage stage) {
  switch (stage) {
    case Stage::kDownload:
      return "Downloading";
    case Stage::kLoad:
      return "Loading";
    case Stage::kDecode:
      return "Decoding";
    case Stage::kEncode:
      return "Encoding";
    case Stage::kPrefill:
      break;
  }
  return "Reading the prompt";
}

std::string amount(const Progress& progress) {
  if (progress.stage == Stage::kDownload || progress.stage == Stage::kLoad) {
    return fmt::format("{} of {}", format_bytes(progress.done), format_bytes(progress.total));
  }
  return fmt::format("{} of {}", progress.done, progress.total);
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string roughly(std::chrono::duration<double> time) {
  const double minutes = time / std::chrono::minutes(1);
  if (minutes < 2) return fmt::format("{:.0f} seconds", 10 * std::ceil(minutes * 6));
  return minutes < 120 ? fmt::format("{:.0f} minutes", minutes)
                       : fmt::format("{:.0f} hours", minutes / 60);
}

std::string progress_bar(std::int64_t done, std::int64_t total) {
  constexpr std::int64_t kWidth = 20;
  const auto filled = std::min(done * kWidth / std::max<std::int64_t>(total, 1), kWidth);
  return fmt::format("[{:<{}}]", std::string(filled, '#'), kWidth);
}

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressCallback Console::progress_listener() {
  if (!is_terminal_) return {};
  return [this](const Progress& progress) { show(progress); };
}

void Console::print(std::string_view result) {
  // Text for a pipe is escaped too, because `tee` or `cat` may pass it on to a terminal.
  const std::string text = printable(result, U"\n\t");
  const std::scoped_lock lock(mutex_);
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0) {
    fail("standard output: {}", std::strerror(errno));
  }
}

void Console::note(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  clear_progress();
  std::fputs((printable(line) + "\n").c_str(), stderr);
}

void Console::warn(std::span<const std::string> warnings) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& warning : warnings) {
    if (warned_.insert(warning).second) note("warning: " + warning);
  }
}

void Console::show(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  const std::string subject = std::filesystem::path(progress.subject).filename();
  const std::string task = fmt::format("{} {}", verb(progress.stage), subject);
  if (task == task_ && since_drawn_.elapsed() < std::chrono::milliseconds(100)) return;

  draw(task, fmt::format("{} {} {}  {}", verb(progress.stage),
                         progress_bar(progress.done, progress.total), amount(progress), subject));
}

void Console::status(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  if (is_terminal_) return draw("status", line);
  if (std::exchange(has_status_, true) && since_drawn_.elapsed() < std::chrono::seconds(5)) return;
  since_drawn_ = {};
  note(line);
}

void Console::draw(std::string task, std::string_view line) {
  task_ = std::move(task);
  since_drawn_ = {};
  // The line is cut to the terminal's width, because one that wrapped could not be erased.
  const std::string shown = to_valid_utf8(printable(line).substr(0, terminal_columns() - 1));
  std::fputs(fmt::format("{}{}", kEraseLine, shown).c_str(), stderr);
}

void Console::clear_progress() {
  if (!std::exchange(task_, {}).empty())
    std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

}  // namespace stillframe::cli
