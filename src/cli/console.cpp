#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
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

/// A file's name may hold a line break or an escape sequence.
std::string printable(std::string_view text) {
  std::string line = to_valid_utf8(text);
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
  return line;
}

}  // namespace

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressCallback Console::progress_listener() {
  if (!is_terminal_) return {};
  return [this](const Progress& progress) { show(progress); };
}

void Console::print(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0) {
    fail("standard output: {}", std::strerror(errno));
  }
}

void Console::note(std::string_view line) {
  clear_progress();
  std::fputs((printable(line) + "\n").c_str(), stderr);
}

void Console::warn(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) {
    if (warned_.insert(warning).second) note("warning: " + warning);
  }
}

void Console::show(const Progress& progress) {
  const std::string subject = std::filesystem::path(progress.subject).filename();
  const std::string task = fmt::format("{} {}", verb(progress.stage), subject);
  if (task == task_ && since_drawn_.elapsed() < std::chrono::milliseconds(100)) return;
  task_ = task;
  since_drawn_ = {};

  constexpr std::int64_t kBarWidth = 20;
  const auto filled =
      std::min(progress.done * kBarWidth / std::max<std::int64_t>(progress.total, 1), kBarWidth);
  const std::string line =
      fmt::format("{} [{:<{}}] {}  {}", verb(progress.stage), std::string(filled, '#'), kBarWidth,
                  amount(progress), subject);
  // A line that wrapped could not be erased.
  const std::string shown = printable(line.substr(0, terminal_columns() - 1));
  std::fputs(fmt::format("{}{}", kEraseLine, shown).c_str(), stderr);
}

void Console::clear_progress() {
  if (!std::exchange(task_, {}).empty())
    std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

}  // namespace stillframe::cli
