#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "media/video/index.h"

namespace stillframe {

/// What tells a faulty clock from a picture that stands still, beside the timestamps themselves.
struct ClockEvidence {
  /// Whether the container's clock is allowed to jump, as that of an MPEG stream is.
  bool may_jump = false;
  /// The whole seconds of the container's clock in which some sound starts, ascending.
  std::vector<std::int64_t> seconds_with_sound{};
};

/// Closes the gaps where the clock jumped ahead, and spreads out the frames for which it stood
/// still. `order` has all packets by their start, and remains so. Returns a sentence about each
/// kind of fault that was found.
std::vector<std::string> repair_clock(VideoIndex& index, std::span<const int> order,
                                      const ClockEvidence& evidence);

}  // namespace stillframe
