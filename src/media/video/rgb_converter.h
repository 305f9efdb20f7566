#pragma once

#include <string>

#include "media/image.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"

namespace stillframe {

/// Turns decoded frames into upright RGB images of one size.
class RgbConverter {
 public:
  /// `name` is what errors call the video.
  RgbConverter(std::string name, Size size, Orientation orientation);

  /// Valid until the next call.
  const Image& convert(const AVFrame& frame);

 private:
  /// What a scaler is built for. Any of it may change from one frame to the next.
  struct Input {
    Size size;
    AVPixelFormat format = AV_PIX_FMT_NONE;
    AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
    AVColorRange range = AVCOL_RANGE_UNSPECIFIED;

    bool operator==(const Input&) const = default;
  };

  void build_scaler(const Input& input);

  std::string name_;
  Orientation orientation_;
  Input input_;
  Av<SwsContext> scaler_;
  Av<AVFrame> unturned_;  ///< With padded rows, since the scaler writes whole vectors.
  Image image_;
};

}  // namespace stillframe
