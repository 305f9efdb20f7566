#pragma once

#include <optional>
#include <string_view>

#include "media/probe.h"

namespace stillframe {

/// Seconds from a video's first frame. What is not set is the video's own start or end.
struct TimeRange {
  std::optional<double> start{};
  std::optional<double> end{};
};

/// What shows of a whole video within `range`. An image is left as it is. Refuses a range with
/// nothing in it, in a message that starts with `name`.
MediaInfo excerpt_of(std::string_view name, MediaInfo whole, TimeRange range);

}  // namespace stillframe
