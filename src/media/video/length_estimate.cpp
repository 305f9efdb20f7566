#include "media/video/length_estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "media/video/demuxer.h"

namespace stillframe {
namespace {

/// Some consecutive packets.
struct Stretch {
  std::vector<double> stamps;  ///< Ascending, in ticks.
  std::int64_t bytes = 0;      ///< Of the file, with those of other streams.

  /// The median, which a jump of the clock does not move.
  double usual_step() const {
    std::vector<double> steps(stamps.size());
    std::adjacent_difference(stamps.begin(), stamps.end(), steps.begin());
    std::sort(steps.begin() + 1, steps.end());
    return steps[(steps.size() + 1) / 2];
  }
};

Stretch read_stretch(Demuxer& demuxer, std::size_t most_packets) {
  Stretch stretch;
  std::int64_t first_position = 0;
  while (stretch.stamps.size() < most_packets) {
    const AVPacket* packet = demuxer.next();
    const std::int64_t stamp = packet != nullptr ? mark_of(*packet).stamp : AV_NOPTS_VALUE;
    if (stamp == AV_NOPTS_VALUE) break;
    if (stretch.stamps.empty()) first_position = packet->pos;
    stretch.stamps.push_back(static_cast<double>(stamp));
    stretch.bytes = std::max(stretch.bytes, packet->pos + packet->size - first_position);
  }
  std::ranges::sort(stretch.stamps);
  return stretch;
}

}  // namespace

LengthEstimate estimate_length(const ByteSource& source, TrackChoice track) {
  constexpr int kStretch = 300;  // About the longest group of pictures.
  constexpr double kLargest = 0x1p62;
  Demuxer demuxer(source, track);
  const double tick = av_q2d(demuxer.stream().time_base);
  const Stretch start = read_stretch(demuxer, kStretch);
  if (start.stamps.size() < 2 || start.bytes <= 0) return {};
  const double first = start.stamps.front();
  const double span = start.stamps.back() - first;
  const double near_end = first + (demuxer.stated_seconds() - 1) / tick;
  if (span == 0 || !demuxer.seek(std::llround(std::min(near_end, kLargest)))) return {};
  const Stretch end = read_stretch(demuxer, kStretch);
  const double ticks = std::max(span, end.stamps.empty() ? 0 : end.stamps.back() - first);

  const auto packets = static_cast<double>(start.stamps.size());
  const double ticks_by_size = start.usual_step() * packets * source.size() / start.bytes;
  if (ticks > 2 * ticks_by_size) return {};
  const double frames = (packets - 1) * ticks / span;
  return {.frames = std::llround(std::min(frames, kLargest)), .seconds = ticks * tick};
}

}  // namespace stillframe
