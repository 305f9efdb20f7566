#pragma once

#include "media/video.h"
#include "media/video/decoder.h"
#include "media/video/rgb_converter.h"

namespace stillframe {

/// Composites frames over the background when their alpha channel is stored as a separate video
/// track, as in an animated AVIF.
class AlphaTrack {
 public:
  /// `video` must have an alpha track. It and `source` must outlive this object.
  AlphaTrack(const ByteSource& source, const MediaInfo& video, const DecodeOptions& options);

  /// Composites `picture`, which is the video's frame `number`. Numbers must ascend from call to
  /// call. The result is valid until the next call.
  const Image& flatten(int number, const Image& picture);

 private:
  std::string name_;
  const VideoIndex& video_;
  const VideoIndex& alpha_;
  Colour background_;
  Decoder decoder_;
  RgbConverter converter_;
  const AVFrame* frame_ = nullptr;  ///< The latest decoded alpha frame.
  Image image_;
};

}  // namespace stillframe
