#pragma once

// A watch's times and figures as people read them, in the terminal and in the report.

#include <optional>
#include <string>

#include "stillframe/watch.h"

namespace stillframe::cli {

/// "2:05" or "1:02:05".
std::string position_text(double seconds);
/// The local time of day if it has one, and otherwise its position.
std::string moment_text(const Moment& moment, bool with_date = false);
/// "12 s", "3 min 20 s" or "2 h 5 min".
std::string length_text(double seconds);
std::string topic_text(const std::optional<std::string>& question);

/// The share of the frames that were due which the model was not asked about, from 0 to 100.
double percent_skipped(const WatchSummary& summary);

}  // namespace stillframe::cli
