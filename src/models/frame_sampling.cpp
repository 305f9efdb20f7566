#include "models/frame_sampling.h"

#include <algorithm>

namespace stillframe {

std::vector<int> frames_showing_at(const MediaInfo& video, std::span<const int> steady_indices) {
  std::vector<int> frames;
  for (const int index : steady_indices) {
    // The middle of the frame's turn, so that rounded timestamps still give the same index.
    const double time = (index + 0.5) / video.frame_rate();
    const auto next = std::ranges::upper_bound(video.frame_times, time);
    const int frame = static_cast<int>(next - video.frame_times.begin()) - 1;
    if (frames.empty() || frames.back() != frame) frames.push_back(frame);
  }
  return frames;
}

}  // namespace stillframe
