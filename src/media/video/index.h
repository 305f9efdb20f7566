#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "media/probe.h"

namespace stillframe {

/// How a stored frame is rotated for display: it is first transposed, then mirrored.
struct Orientation {
  bool transpose = false;
  bool mirror_x = false;
  bool mirror_y = false;
};

/// The part of a decoded frame that is shown.
struct Viewport {
  /// A range in fractions of the width or height, because the frame size can change mid-stream.
  struct Range {
    double start = 0;
    double length = 1;
  };

  Range x{};
  Range y{};
  double stretch = 1;  ///< An extra factor on the pixel aspect ratio.
};

/// An entry of an MP4 edit list, which plays one part of the recording. Times are in the track's
/// ticks.
struct Edit {
  double start;  ///< The start in the edited movie.
  double duration;
  double media_start;  ///< The start in the recording.
  double speed;        ///< A speed of 0 holds one frame.
};

/// Selects one video stream of a file.
struct TrackChoice {
  /// Counts video tracks from 0. The default is the track that a player would choose.
  std::optional<int> number{};
  bool alpha = false;  ///< Selects that track's alpha track instead.
};

/// What is needed to seek to a packet, and to recognise it after the seek.
struct PacketMark {
  std::int64_t position = -1;  ///< The byte offset in the file, or -1 if it is unknown.
  std::int64_t timestamp = 0;  ///< The container's PTS, or its DTS if it has no PTS.
  int size = 0;
  bool has_new_extradata = false;  ///< Whether new codec parameters come with it, as side data.

  bool operator==(const PacketMark&) const = default;
};

/// The packets of a video track with their times and keyframes, and how to display its frames. It
/// is built once by probing, and lets the decoder seek straight to the sampled frames.
struct VideoIndex {
  struct Packet {
    PacketMark mark{};
    double start = 0;  ///< The display time in ticks, after any repair of the clock.
    double end = 0;
    bool keyframe = false;
    bool shown = true;  ///< False if it gives no frame, or an edit list cuts it out.
    /// It holds codec parameters that later keyframes may not repeat, so a seek must not skip it.
    bool has_codec_parameters = false;
    bool damaged = false;  ///< The demuxer flagged it as corrupt.
  };

  /// Converts ticks (units of the stream's time base) to seconds. Subtract times before converting
  /// them, so that 4 s does not become 3.999... s.
  double seconds(double ticks) const { return ticks * tick_numerator / tick_denominator; }

  TrackChoice track;
  int tick_numerator = 1;
  int tick_denominator = 1;
  std::vector<Packet> packets;  ///< In decoding order.
  std::vector<int> frames;      ///< The packet of each frame, in display order.
  int first_keyframe = 0;       ///< Decoding starts here. 0 if no packet is flagged as a keyframe.
  /// False if the packets have only decoding timestamps (AVI, raw streams). The frames after a
  /// keyframe are then matched to the packets after it in the order in which they leave the
  /// decoder.
  bool has_display_times = true;
  bool is_interlaced = false;  ///< Judged from the first frame and the headers.
  bool may_be_transparent = true;
  std::string icc_profile;  ///< Empty if there is none.
  Viewport viewport;
  Orientation orientation;
  /// The edits that the packets' times do not reflect yet, in the order of the recording.
  std::vector<Edit> edits;
  std::shared_ptr<const VideoIndex> alpha;  ///< The index of the alpha track, if there is one.
  bool is_premultiplied = false;  ///< Whether the colours are premultiplied by that alpha.
};

/// Stores the index in `info`, and derives the frame times and the duration from it.
void set_index(MediaInfo& info, VideoIndex index);

}  // namespace stillframe
