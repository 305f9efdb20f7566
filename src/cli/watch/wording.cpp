#include "cli/watch/wording.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>

namespace stillframe::cli {

std::string position_text(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string moment_text(const Moment& moment, bool with_date) {
  if (!moment.time_of_day) return position_text(moment.seconds);
  const std::time_t time = std::chrono::system_clock::to_time_t(*moment.time_of_day);
  std::tm local{};
  localtime_r(&time, &local);
  return with_date ? fmt::format("{:%F %T}", local) : fmt::format("{:%T}", local);
}

std::string length_text(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string topic_text(const std::optional<std::string>& question) {
  return question.value_or("Activity");
}

double percent_skipped(const WatchSummary& summary) {
  const auto skipped = static_cast<double>(summary.frames - summary.frames_encoded);
  return std::floor(100 * skipped / static_cast<double>(std::max<std::int64_t>(summary.frames, 1)));
}

}  // namespace stillframe::cli
