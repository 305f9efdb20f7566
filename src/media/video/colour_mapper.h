#pragma once

#include <optional>
#include <string>

#include "media/video/ffmpeg.h"
#include "media/video/filter_graph.h"

namespace stillframe {

/// The colour primaries and transfer function, which give a video's RGB values their meaning.
struct Colorimetry {
  AVColorPrimaries primaries = AVCOL_PRI_UNSPECIFIED;
  AVColorTransferCharacteristic transfer = AVCOL_TRC_UNSPECIFIED;

  bool operator==(const Colorimetry&) const = default;

  bool is_hdr() const {
    return transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67;
  }
  /// All other transfer functions, apart from HDR, are close enough to sRGB to need no conversion.
  bool is_linear_or_log() const {
    return transfer == AVCOL_TRC_LINEAR || transfer == AVCOL_TRC_LOG ||
           transfer == AVCOL_TRC_LOG_SQRT;
  }
  /// BT.2020 or P3. The primaries of standard-definition TV are close enough to BT.709 to need no
  /// conversion.
  bool is_wide_gamut() const {
    return primaries == AVCOL_PRI_BT2020 || primaries == AVCOL_PRI_SMPTE431 ||
           primaries == AVCOL_PRI_SMPTE432;
  }
};

/// Converts HDR (by tone mapping) and wide-gamut frames to ordinary BT.709 colour, with FFmpeg's
/// filters.
class ColourMapper {
 public:
  /// `name` is the video's name in errors.
  ColourMapper(std::string name, Colorimetry colorimetry, int threads);

  /// Converts 16-bit planar RGB to 8-bit packed RGB. Either both frames have alpha or neither does.
  /// The size and formats must be the same in every call.
  void map(const AVFrame& from, AVFrame& to);

 private:
  std::string filters(AVPixelFormat result) const;

  std::string name_;
  Colorimetry colorimetry_;
  int threads_;
  std::optional<FilterGraph> graph_;
};

}  // namespace stillframe
