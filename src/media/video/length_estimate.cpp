#include "media/video/length_estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "media/video/demuxer.h"

namespace stillframe {
namespace {

/// A sample of consecutive packets.
struct PacketSample {
  std::vector<double> timestamps;  ///< Ascending, in ticks.
  std::int64_t bytes = 0;  ///< The bytes of the file that they span, other streams included.

  /// The median interval between frames, which a jump of the clock does not affect.
  double median_step() const {
    std::vector<double> steps(timestamps.size());
    std::adjacent_difference(timestamps.begin(), timestamps.end(), steps.begin());
    std::sort(steps.begin() + 1, steps.end());
    return steps[(steps.size() + 1) / 2];
  }
};

PacketSample read_packet_sample(Demuxer& demuxer, std::size_t max_packets) {
  PacketSample sample;
  std::int64_t first_position = 0;
  while (sample.timestamps.size() < max_packets) {
    const AVPacket* packet = demuxer.next();
    const std::int64_t timestamp = packet != nullptr ? mark_of(*packet).timestamp : AV_NOPTS_VALUE;
    if (timestamp == AV_NOPTS_VALUE) break;
    if (sample.timestamps.empty()) first_position = packet->pos;
    sample.timestamps.push_back(static_cast<double>(timestamp));
    sample.bytes = std::max(sample.bytes, packet->pos + packet->size - first_position);
  }
  std::ranges::sort(sample.timestamps);
  return sample;
}

}  // namespace

LengthEstimate estimate_length(const ByteSource& source, TrackChoice track) {
  constexpr int kSamplePackets = 300;  // This is about the longest GOP in common use.
  constexpr double kLargest = 0x1p62;
  Demuxer demuxer(source, track);
  const double tick = av_q2d(demuxer.stream().time_base);
  const PacketSample start = read_packet_sample(demuxer, kSamplePackets);
  if (start.timestamps.size() < 2 || start.bytes <= 0) return {};
  const double first = start.timestamps.front();
  const double span = start.timestamps.back() - first;
  const double near_end = first + (demuxer.stated_seconds() - 1) / tick;
  if (span == 0 || !demuxer.seek(std::llround(std::min(near_end, kLargest)))) return {};
  const PacketSample end = read_packet_sample(demuxer, kSamplePackets);
  const double ticks = std::max(span, end.timestamps.empty() ? 0 : end.timestamps.back() - first);

  const auto packets = static_cast<double>(start.timestamps.size());
  const double ticks_by_size = start.median_step() * packets * source.size() / start.bytes;
  if (ticks > 2 * ticks_by_size) return {};
  const double frames = (packets - 1) * ticks / span;
  return {.frames = std::llround(std::min(frames, kLargest)), .seconds = ticks * tick};
}

}  // namespace stillframe
