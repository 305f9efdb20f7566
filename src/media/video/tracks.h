#pragma once

#include <span>
#include <vector>

#include "media/video/ffmpeg.h"
#include "media/video/track_header.h"

namespace stillframe {

/// A stream of pictures, with what the container states about it.
struct VideoTrack {
  AVStream* stream = nullptr;
  TrackHeader header{};
};

/// The video tracks of a file, in its own order. Cover art, thumbnails and the tracks that only
/// accompany another are not among them.
class VideoTracks {
 public:
  VideoTracks() = default;
  VideoTracks(std::span<AVStream*> streams, std::span<const TrackHeader> headers);

  std::span<const VideoTrack> all() const { return pictures_; }
  /// The number of the one that a player starts with: the first, unless the file disables it,
  /// marks another as the default, or has a codec there that cannot be decoded.
  int preferred() const;
  /// The track that holds the transparency of track `number`, or null.
  const VideoTrack* alpha_of(int number) const;

 private:
  std::vector<VideoTrack> pictures_;
  std::vector<VideoTrack> alphas_;
};

}  // namespace stillframe
