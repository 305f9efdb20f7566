#pragma once

#include <optional>
#include <string>

#include "media/image.h"
#include "media/video.h"
#include "media/video/colour_mapper.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"

namespace stillframe {

/// Converts decoded frames to cropped, rotated RGB images of one size. If the aspect ratio changes
/// mid-stream, frames are letterboxed with black, as in a player's window.
class RgbConverter {
 public:
  /// `name` is the video's name in errors.
  RgbConverter(std::string name, const MediaInfo& video, const DecodeOptions& options);

  /// The result is valid until the next call.
  const Image& convert(const AVFrame& whole_frame);

 private:
  /// The properties that the scaler and the colour mapper were built for. Any may change from frame
  /// to frame.
  struct Input {
    Size size;
    Size shown_size;  ///< The output size before rotation.
    AVPixelFormat format = AV_PIX_FMT_NONE;
    AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
    AVColorRange range = AVCOL_RANGE_UNSPECIFIED;
    Colorimetry colorimetry;

    bool operator==(const Input&) const = default;
  };

  void set_up(const Input& input);
  void build_scaler(const Input& input, const AVFrame& output);
  Av<AVFrame> new_frame(Size size, AVPixelFormat format) const;

  std::string name_;
  std::string icc_profile_;
  Viewport viewport_;
  Orientation orientation_;
  std::optional<Colour> background_;  ///< If unset, alpha is ignored.
  int threads_;
  Input input_;
  Av<SwsContext> scaler_;
  std::optional<ColourMapper> mapper_;
  Av<AVFrame> unmapped_;  ///< The scaler's output, if `mapper_` is in use.
  /// RGB before rotation. Its rows are padded, because swscale writes whole SIMD vectors.
  Av<AVFrame> unrotated_;
  Image image_;
};

}  // namespace stillframe
