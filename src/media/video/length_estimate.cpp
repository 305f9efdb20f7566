#include "media/video/length_estimate.h"

#include <algorithm>
#include <cmath>

#include "media/video/demuxer.h"

namespace stillframe {
namespace {

/// Some consecutive packets. Times are in ticks.
struct Stretch {
  int packets = 0;
  double first = INFINITY;
  double last = -INFINITY;
};

Stretch read_stretch(Demuxer& demuxer, int most_packets) {
  Stretch stretch;
  for (; stretch.packets < most_packets; ++stretch.packets) {
    const AVPacket* packet = demuxer.next();
    const std::int64_t stamp = packet != nullptr ? mark_of(*packet).stamp : AV_NOPTS_VALUE;
    if (stamp == AV_NOPTS_VALUE) break;
    stretch.first = std::min(stretch.first, static_cast<double>(stamp));
    stretch.last = std::max(stretch.last, static_cast<double>(stamp));
  }
  return stretch;
}

}  // namespace

LengthEstimate estimate_length(const Source& source) {
  constexpr int kStretch = 300;  // About the longest group of pictures.
  constexpr double kLargest = 0x1p62;
  Demuxer demuxer(source);
  const double tick = av_q2d(demuxer.stream().time_base);
  const Stretch start = read_stretch(demuxer, kStretch);
  if (!(start.last > start.first)) return {};
  const double near_end = start.first + (demuxer.stated_seconds() - 1) / tick;
  if (!demuxer.seek(std::llround(std::min(near_end, kLargest)))) return {};
  const double ticks = std::max(read_stretch(demuxer, kStretch).last, start.last) - start.first;
  const double frames = (start.packets - 1) * ticks / (start.last - start.first);
  return {.frames = std::llround(std::min(frames, kLargest)), .seconds = ticks * tick};
}

}  // namespace stillframe
