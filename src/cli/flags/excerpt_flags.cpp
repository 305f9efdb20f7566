#include "cli/flags/excerpt_flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>

#include "base/error.h"
#include "cli/flags/usage_error.h"
#include "engine/prompt/media_item.h"

namespace stillframe::cli {
namespace {

/// "90.5", "1:30.5" and "0:01:30.5" are one time.
double read_time(std::string_view flag, std::string_view text) {
  constexpr int kMostFields = 3;
  double seconds = 0;
  std::string_view rest = text;
  for (int index = 0; index < kMostFields; ++index) {
    const std::string_view field = rest.substr(0, rest.find(':'));
    const bool is_last = field.size() == rest.size();
    double value = 0;
    const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
    const bool is_number =
        error == std::errc() && end == field.end() &&
        field.find_first_not_of(is_last ? "0123456789." : "0123456789") == std::string_view::npos;
    if (!is_number || (index > 0 && value >= 60)) break;
    seconds = 60 * seconds + value;
    if (is_last) return seconds;
    rest.remove_prefix(field.size() + 1);
  }
  fail("{}: must be seconds, MM:SS or HH:MM:SS, not {}", flag, text);
}

}  // namespace

ExcerptFlags::ExcerptFlags(CLI::App& command, MediaOptions& options) : options_(options) {
  command.add_option("--start", start_, "Where in a video to start: seconds, MM:SS or HH:MM:SS")
      ->type_name("TIME")
      ->group("Media");
  command.add_option("--end", end_, "Where to stop")->type_name("TIME")->group("Media");
}

void ExcerptFlags::finish() const {
  as_usage([&] {
    if (start_) options_.start = read_time("--start", *start_);
    if (end_) options_.end = read_time("--end", *end_);
    check_media_options(options_);
  });
}

}  // namespace stillframe::cli
