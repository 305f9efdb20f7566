#include "media/image/cicp.h"

extern "C" {
#include <libavutil/csp.h>
}

#include <algorithm>
#include <optional>
#include <string>

#include "base/error.h"
#include "media/image/icc_profile.h"
#include "media/image/libvips.h"
#include "media/video/colour_mapper.h"
#include "media/video/ffmpeg.h"

namespace stillframe {
namespace {

using vips::VImage;

bool is_sdr_video_transfer(int transfer) {
  return transfer == AVCOL_TRC_BT709 || transfer == AVCOL_TRC_SMPTE170M ||
         transfer == AVCOL_TRC_SMPTE240M || transfer == AVCOL_TRC_IEC61966_2_4 ||
         transfer == AVCOL_TRC_BT1361_ECG || transfer == AVCOL_TRC_BT2020_10 ||
         transfer == AVCOL_TRC_BT2020_12;
}

/// The gamma of a transfer function. Empty for a curve that screens display as they do sRGB.
std::optional<double> gamma_of_transfer(const ByteSource& source, int transfer) {
  if (transfer == AVCOL_TRC_LINEAR) return 1;
  if (transfer == AVCOL_TRC_GAMMA28) return 2.8;
  if (transfer != AVCOL_TRC_IEC61966_2_1 && transfer > AVCOL_TRC_GAMMA22 &&
      !is_sdr_video_transfer(transfer)) {
    refuse_unsupported_image(
        source, fmt::format("an image with the transfer characteristics {} of H.273", transfer));
  }
  return std::nullopt;
}

Chromaticities chromaticities_of_primaries(const ByteSource& source, int primaries) {
  // These codes mean BT.709 or unspecified.
  if (primaries <= AVCOL_PRI_RESERVED) return kSrgbChromaticities;
  // SMPTE ST 428 uses CIE X, Y and Z as its primaries, which are not real colours.
  const AVColorPrimariesDesc* known =
      primaries < AVCOL_PRI_NB && primaries != AVCOL_PRI_SMPTE428
          ? av_csp_primaries_desc_from_id(static_cast<AVColorPrimaries>(primaries))
          : nullptr;
  if (known == nullptr) {
    refuse_unsupported_image(
        source, fmt::format("an image with the colour primaries {} of H.273", primaries));
  }
  const auto& [red, green, blue] = known->prim;
  return {av_q2d(known->wp.x), av_q2d(known->wp.y), av_q2d(red.x),  av_q2d(red.y),
          av_q2d(green.x),     av_q2d(green.y),     av_q2d(blue.x), av_q2d(blue.y)};
}

/// Converts to sRGB with the video path's `ColourMapper`. It works in strips, to avoid a second
/// 16-bit copy of the whole image.
VImage map_as_video(const VImage& colours, Colorimetry colorimetry) {
  constexpr int kStripPixels = 1 << 19;
  const Size size{colours.width(), colours.height()};
  const int strip_height = std::max(kStripPixels / size.width, 1);
  const int bands = colours.bands();  // One for grey.
  const VImage deep = colours.format() == VIPS_FORMAT_USHORT
                          ? colours
                          : (colours * (UINT16_MAX / UINT8_MAX)).cast(VIPS_FORMAT_USHORT);
  const ColourMapper mapper(colorimetry);
  VImage srgb = allocate_vips_image(size, 3, VIPS_FORMAT_UCHAR, VIPS_INTERPRETATION_sRGB);
  for (int top = 0; top < size.height; top += strip_height) {
    const int rows = std::min(strip_height, size.height - top);
    const VImage strip = deep.crop(0, top, size.width, rows).copy_memory();
    for (int y = 0; y < rows; ++y) {
      const auto* row = reinterpret_cast<const std::uint16_t*>(row_of(strip, y));
      mapper.map({row, row + 1 % bands, row + 2 % bands, bands}, row_of(srgb, top + y), kPixelBytes,
                 size.width);
    }
  }
  return srgb;
}

}  // namespace

VImage resolve_cicp(const ByteSource& source, const VImage& colours, Cicp cicp) {
  const Chromaticities chromaticities = chromaticities_of_primaries(source, cicp.primaries);
  if (cicp.transfer < AVCOL_TRC_NB) {
    const Colorimetry colorimetry{static_cast<AVColorPrimaries>(cicp.primaries),
                                  static_cast<AVColorTransferCharacteristic>(cicp.transfer)};
    if (colorimetry.is_hdr() ||
        (colorimetry.is_wide_gamut() && is_sdr_video_transfer(cicp.transfer))) {
      return map_as_video(colours, colorimetry);
    }
  }
  const std::string profile =
      icc_profile_of({chromaticities, gamma_of_transfer(source, cicp.transfer)});
  if (!profile.empty()) return with_icc_profile(colours, profile);
  VImage plain = colours.copy();
  plain.remove(VIPS_META_ICC_NAME);
  return plain;
}

}  // namespace stillframe
