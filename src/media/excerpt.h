#pragma once

#include <optional>
#include <string_view>

#include "media/probe.h"

namespace stillframe {

/// A time range in seconds from a video's first frame. An unset bound means the video's start or
/// end.
struct TimeRange {
  std::optional<double> start{};
  std::optional<double> end{};
};

/// Narrows the description of a whole video to the frames within `range`. An image is returned
/// unchanged. Fails if the range holds no frame, with an error that starts with `name`.
MediaInfo excerpt_of(std::string_view name, MediaInfo whole, TimeRange range);

}  // namespace stillframe
