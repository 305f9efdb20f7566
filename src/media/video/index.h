#pragma once

#include <vector>

#include "media/probe.h"

namespace stillframe {

/// How a stored picture is turned for display: first transposed, then mirrored.
struct Orientation {
  bool transpose = false;
  bool mirror_x = false;
  bool mirror_y = false;
};

/// What one pass over a video's packets found.
struct VideoIndex {
  struct Packet {
    double start = 0;  ///< Seconds on the container's clock.
    double end = 0;
    bool keyframe = false;
    bool shown = true;             ///< False where an edit list cuts the frame out.
    bool sets_up_decoder = false;  ///< Holds settings that later keyframes may not repeat.
  };

  std::vector<Packet> packets;  ///< In decoding order.
  std::vector<int> frames;      ///< The packet of each frame, in display order.
  /// False if the packets say only when to decode them (AVI, raw streams). Which one holds a given
  /// frame is then unknown, and frames are found by counting them from the start.
  bool has_display_times = true;
  Orientation orientation;
};

/// Gives `info` the index, and the frame times and duration that follow from it.
void set_index(MediaInfo& info, VideoIndex index);

}  // namespace stillframe
