#pragma once

// What containers state about their video tracks, and some or all versions of FFmpeg leave out.
// A header that cannot be understood states nothing: FFmpeg decides whether the file is damaged.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "media/byte_source.h"
#include "media/video/index.h"

namespace stillframe {

/// The part of a stored picture that is meant to be seen, in pixels.
struct ContainerCrop {
  Size stored;
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
  /// Its width over its height on the screen, if that is how the container gives a pixel's shape.
  std::optional<double> aspect{};
};

struct TrackHeader {
  /// All but the first only accompany another track.
  enum class Role { kPicture, kAlpha, kOther };

  std::optional<int> id{};  ///< Without one, tracks are in the order of FFmpeg's video streams.
  std::string codec{};      ///< Its name, if FFmpeg keeps no tag for a codec that it lacks.
  Role role = Role::kPicture;
  int accompanies = 0;  ///< A track's id.
  bool is_enabled = true;
  bool is_encrypted = false;
  bool is_premultiplied = false;  ///< Whether its colours have been multiplied by its alpha track.
  std::optional<ContainerCrop> crop{};
  std::optional<Orientation> orientation{};
  std::vector<Edit> edits{};
  /// Whether the edit list changes the speed or pauses, neither of which FFmpeg plays.
  bool is_retimed = false;
  std::int64_t last_duration = 0;  ///< Of the last packet, in ticks; 0 if it is not stated.
};

struct ContainerHeader {
  std::vector<TrackHeader> tracks{};
  bool has_appended_file = false;  ///< A second MP4 follows the first, where no player looks.
};

/// Also for MP4 and AVIF.
ContainerHeader read_mov_header(const ByteSource& source);
/// Also for WebM.
ContainerHeader read_matroska_header(const ByteSource& source);
/// Lists the track only if its codec is one that came to FLV after H.264, by FFmpeg's name for it.
ContainerHeader read_flv_header(const ByteSource& source);

}  // namespace stillframe
