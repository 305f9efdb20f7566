#pragma once

#include <span>
#include <vector>

#include "media/video/ffmpeg.h"
#include "media/video/track_header.h"

namespace stillframe {

/// An FFmpeg video stream, with the metadata that we parsed from the container.
struct VideoTrack {
  AVStream* stream = nullptr;
  TrackHeader header{};
};

/// The video tracks of a file, in file order. Cover art, thumbnails and auxiliary tracks are left
/// out.
class VideoTracks {
 public:
  VideoTracks() = default;
  VideoTracks(std::span<AVStream*> streams, std::span<const TrackHeader> headers);

  std::span<const VideoTrack> all() const { return pictures_; }
  /// The number of the track that a player would choose: the first, unless it has no decoder, is
  /// disabled, or another is marked as the default.
  int preferred() const;
  /// The alpha track of track `number`, or null.
  const VideoTrack* alpha_of(int number) const;

 private:
  std::vector<VideoTrack> pictures_;
  std::vector<VideoTrack> alphas_;
};

}  // namespace stillframe
