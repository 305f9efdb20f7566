#pragma once

#include "media/video.h"
#include "media/video/decoder.h"
#include "media/video/rgb_converter.h"

namespace stillframe {

/// Lays pictures over the background where their transparency is a video of its own, as in an
/// animated AVIF.
class AlphaTrack {
 public:
  /// `video` has such a track. It and `source` must outlive this.
  AlphaTrack(const ByteSource& source, const MediaInfo& video, const DecodeOptions& options);

  /// Takes the picture of the video's frame `number`, in ascending order. Valid until the next
  /// call.
  const Image& flatten(int number, const Image& picture);

 private:
  std::string name_;
  const VideoIndex& video_;
  const VideoIndex& alpha_;
  Colour background_;
  Decoder decoder_;
  RgbConverter converter_;
  const AVFrame* frame_ = nullptr;  ///< The latest that was decoded.
  Image image_;
};

}  // namespace stillframe
