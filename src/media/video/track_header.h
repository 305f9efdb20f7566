#pragma once

// Track metadata that we parse ourselves, because some or all versions of FFmpeg do not expose it.
// These parsers never fail: a malformed header gives defaults, and FFmpeg decides whether the file
// is damaged.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "media/byte_source.h"
#include "media/video/index.h"

namespace stillframe {

/// The container's crop rectangle, in pixels of the stored picture.
struct ContainerCrop {
  Size stored;
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
  /// The crop's display aspect ratio, if the container states that and not a pixel aspect ratio.
  std::optional<double> aspect{};
};

struct TrackHeader {
  /// `kAlpha` and `kOther` (a thumbnail or a depth map, say) are auxiliary to another track.
  enum class Role { kPicture, kAlpha, kOther };

  std::optional<int> id{};  ///< If unset, headers match FFmpeg's video streams by their order.
  /// The codec's name, for containers where FFmpeg keeps no tag of an unknown codec.
  std::string codec{};
  Role role = Role::kPicture;
  int main_track_id = 0;  ///< The id of the track that this one is auxiliary to.
  bool is_enabled = true;
  bool is_encrypted = false;
  bool is_premultiplied = false;  ///< Whether its colours are premultiplied by its alpha track.
  std::optional<ContainerCrop> crop{};
  std::optional<Orientation> orientation{};
  std::vector<Edit> edits{};
  /// Whether the edit list changes the speed or pauses, neither of which FFmpeg plays.
  bool is_retimed = false;
  std::int64_t last_duration = 0;  ///< The last packet's duration in ticks, or 0 if not stated.
};

struct ContainerHeader {
  std::vector<TrackHeader> tracks{};
  /// A second MP4 was concatenated to the first. Players ignore it.
  bool has_appended_file = false;
};

/// Reads MOV, MP4 and AVIF.
ContainerHeader read_mov_header(const ByteSource& source);
/// Reads Matroska and WebM.
ContainerHeader read_matroska_header(const ByteSource& source);
/// Lists the track only if its codec needs an extension of FLV, such as HEVC or AV1. `codec` is
/// then FFmpeg's name for it.
ContainerHeader read_flv_header(const ByteSource& source);

}  // namespace stillframe
