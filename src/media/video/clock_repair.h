#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "media/video/index.h"

namespace stillframe {

/// Evidence, other than the video's timestamps, that tells a clock fault from a deliberately held
/// frame.
struct ClockEvidence {
  /// Whether the container allows timestamp discontinuities, as MPEG-TS and MPEG-PS do.
  bool may_jump = false;
  /// The whole seconds, on the container's clock, in which an audio packet starts. Sorted.
  std::vector<std::int64_t> seconds_with_audio{};
  bool gaps_are_real = false;  ///< The user says so.
};

/// Repairs faulty timestamps: closes the gaps where the recorder's clock jumped ahead, and spreads
/// out the frames for which it stood still. `order` lists all packets in display order, which the
/// repair preserves. Returns a warning's text for each kind of fault found.
std::vector<std::string> repair_clock(VideoIndex& index, std::span<const int> order,
                                      const ClockEvidence& evidence);

}  // namespace stillframe
