#include "media/excerpt.h"

#include <algorithm>

#include "base/error.h"

namespace stillframe {

MediaInfo excerpt_of(std::string_view name, MediaInfo whole, TimeRange range) {
  expect(!whole.excerpt, "a whole video");
  const double start = range.start.value_or(0);
  const double end = std::min(range.end.value_or(whole.duration), whole.duration);
  if (whole.kind == MediaKind::kImage || (start == 0 && end == whole.duration)) return whole;
  if (start >= end) {
    fail("{}: the start, {:g} s, is past the video's end at {:g} s", name, start, whole.duration);
  }

  // Containers round timestamps to a millisecond, so a frame that close to a bound is taken to be
  // exactly on it.
  constexpr double kRounding = 1e-3;
  const std::vector<double>& times = whole.frame_times;
  // A video's frame stays on screen until the next, so the one showing at `start` is included.
  // Frames that the client sampled are single moments, and must lie inside the range.
  const auto first = whole.is_sampled ? std::ranges::lower_bound(times, start - kRounding)
                                      : std::ranges::upper_bound(times, start + kRounding) - 1;
  auto last = std::ranges::lower_bound(times, end - kRounding);
  if (!whole.is_sampled) last = std::max(last, first + 1);
  if (first >= last) fail("{}: has no frame from {:g} s to {:g} s", name, start, end);

  std::vector<double> kept(first, last);
  for (double& time : kept) time = std::max(time - start, 0.0);
  if (!whole.is_sampled) kept.front() = 0;
  whole.excerpt = {.first_frame = static_cast<int>(first - times.begin()),
                   .start = start,
                   .whole_duration = whole.duration};
  whole.frame_times = std::move(kept);
  whole.duration = end - start;
  return whole;
}

}  // namespace stillframe
