#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "media/video/ffmpeg.h"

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

/// A row of 16-bit pixels, planar or packed.
struct DeepRow {
  const std::uint16_t* red;
  const std::uint16_t* green;
  const std::uint16_t* blue;
  int step;  ///< From one pixel to the next, in values.
};

/// Converts HDR (by tone mapping) and wide-gamut pixels to ordinary BT.709 colour. FFmpeg's filter
/// for this needs zimg, which many of its builds lack.
class ColourMapper {
 public:
  explicit ColourMapper(Colorimetry colorimetry);

  /// Writes red, green and blue at the start of each pixel of `to`, which has `to_step` bytes.
  void map(const DeepRow& from, std::uint8_t* to, int to_step, int pixels) const;

 private:
  using Rgb = std::array<float, 3>;

  Colorimetry colorimetry_;
  std::vector<float> light_;  ///< By 16-bit code.
  /// The 8-bit code, by the square root of the light, so that the darkest steps are the finest.
  std::vector<std::uint8_t> encoded_;
  std::array<Rgb, 3> to_bt709_{};
  Rgb luminance_{};
};

}  // namespace stillframe
