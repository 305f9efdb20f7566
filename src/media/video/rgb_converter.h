#pragma once

#include <optional>
#include <string>

#include "media/image.h"
#include "media/video.h"
#include "media/video/colour_mapper.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"

namespace stillframe {

/// Turns the visible part of decoded frames into upright RGB images of one size. A frame of another
/// shape gets black bars, as in a player's window.
class RgbConverter {
 public:
  /// `name` is what errors call the video.
  RgbConverter(std::string name, const MediaInfo& video, const DecodeOptions& options);

  /// Valid until the next call.
  const Image& convert(const AVFrame& whole_frame);

 private:
  /// What the steps are set up for. Any of it may change from one frame to the next.
  struct Input {
    Size size;
    Size shown_size;  ///< Before it is turned.
    AVPixelFormat format = AV_PIX_FMT_NONE;
    AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
    AVColorRange range = AVCOL_RANGE_UNSPECIFIED;
    Light light;

    bool operator==(const Input&) const = default;
  };

  void set_up(const Input& input);
  void build_scaler(const Input& input, const AVFrame& output);
  Av<AVFrame> new_frame(Size size, AVPixelFormat format) const;

  std::string name_;
  std::string icc_profile_;
  Viewport viewport_;
  Orientation orientation_;
  std::optional<Colour> background_;  ///< Without one, transparency is ignored.
  int threads_;
  Input input_;
  Av<SwsContext> scaler_;
  std::optional<ColourMapper> mapper_;
  Av<AVFrame> unmapped_;  ///< Only with a mapper.
  Av<AVFrame> unturned_;  ///< With padded rows, since the scaler writes whole vectors.
  Image image_;
};

}  // namespace stillframe
