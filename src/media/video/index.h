#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "media/probe.h"

namespace stillframe {

/// How a stored picture is turned for display: first transposed, then mirrored.
struct Orientation {
  bool transpose = false;
  bool mirror_x = false;
  bool mirror_y = false;
};

/// The part of a decoded frame that is shown.
struct Viewport {
  /// In fractions of a side, since the size of frames may change.
  struct Range {
    double start = 0;
    double length = 1;
  };

  Range x{};
  Range y{};
  double stretch = 1;  ///< A factor on the width of a pixel.
};

/// An entry of an edit list, which plays a part of the recording. Times are in the track's ticks.
struct Edit {
  double start;  ///< In the edited movie.
  double duration;
  double media_start;  ///< In the recording.
  double speed;        ///< At 0, it holds one frame.
};

/// One stream of a file.
struct TrackChoice {
  std::optional<int> number{};  ///< Among the video tracks. By default, the one a player takes.
  bool alpha = false;           ///< Not that track, but the one that holds its transparency.
};

/// What it takes to jump to a packet, and to know it on landing.
struct PacketMark {
  std::int64_t position = -1;  ///< In the file; -1 if the container does not say.
  std::int64_t stamp = 0;      ///< In ticks of the container's clock.
  int size = 0;
  bool has_new_settings = false;  ///< For the decoder. They may be stored apart from the packet.

  bool operator==(const PacketMark&) const = default;
};

/// What one pass over a video's packets found.
struct VideoIndex {
  struct Packet {
    PacketMark mark{};
    double start = 0;  ///< In ticks.
    double end = 0;
    bool keyframe = false;
    bool shown = true;             ///< False if it gives no picture, or an edit list cuts it out.
    bool sets_up_decoder = false;  ///< Holds settings that later keyframes may not repeat.
    bool damaged = false;          ///< As far as the container can tell.
  };

  /// Times stay whole ticks until the first is taken off them, so that 4 s is not 3.999... s.
  double seconds(double ticks) const { return ticks * tick_numerator / tick_denominator; }

  TrackChoice track;
  int tick_numerator = 1;
  int tick_denominator = 1;
  std::vector<Packet> packets;  ///< In decoding order.
  std::vector<int> frames;      ///< The packet of each frame, in display order.
  int first_keyframe = 0;       ///< Where decoding starts. 0 if no packet is marked as one.
  /// False if the packets say only when to decode them (AVI, raw streams). The frames after a
  /// keyframe then take the places of the packets after it, in the order they leave the decoder.
  bool has_display_times = true;
  bool is_interlaced = false;  ///< Going by its start.
  bool may_be_transparent = true;
  std::string icc_profile;  ///< Empty if there is none.
  Viewport viewport;
  Orientation orientation;
  /// Those that the times of the packets do not reflect yet, in the order of the recording.
  std::vector<Edit> edits;
  std::shared_ptr<const VideoIndex> alpha;  ///< Of the track that holds its transparency, if any.
  bool is_premultiplied = false;            ///< By that track.
};

/// Gives `info` the index, and the frame times and duration that follow from it.
void set_index(MediaInfo& info, VideoIndex index);

}  // namespace stillframe
