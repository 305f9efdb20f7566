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

Av<AVFrame> allocate_strip(Size size, AVPixelFormat format) {
  Av<AVFrame> frame = own(av_frame_alloc());
  frame->format = format;
  frame->width = size.width;
  frame->height = size.height;
  check_allocation(av_frame_get_buffer(frame.get(), /*align=*/0));
  return frame;
}

/// Copies packed 16-bit grey or RGB into a planar GBR frame of the same size.
void copy_to_planes(const VImage& packed, AVFrame& planar) {
  const int bands = packed.bands();
  for (int plane = 0; plane < 3; ++plane) {
    const int band = (plane + 1) % bands;
    for (std::ptrdiff_t y = 0; y < planar.height; ++y) {
      const auto* in = reinterpret_cast<const std::uint16_t*>(row_of(packed, y));
      auto* out = reinterpret_cast<std::uint16_t*>(planar.data[plane] + y * planar.linesize[plane]);
      for (int x = 0; x < planar.width; ++x) out[x] = in[x * bands + band];
    }
  }
}

/// Converts to sRGB with the video path's `ColourMapper`. It works in strips, to avoid a second
/// 16-bit copy of the whole image.
VImage map_as_video(const ByteSource& source, const VImage& colours, Colorimetry colorimetry) {
  constexpr int kStripPixels = 1 << 19;
  const Size size{colours.width(), colours.height()};
  const Size strip{size.width, std::clamp(kStripPixels / size.width, 1, size.height)};
  const VImage deep = colours.format() == VIPS_FORMAT_USHORT
                          ? colours
                          : (colours * (UINT16_MAX / UINT8_MAX)).cast(VIPS_FORMAT_USHORT);
  const Av<AVFrame> unmapped = allocate_strip(strip, AV_PIX_FMT_GBRP16);
  const Av<AVFrame> mapped = allocate_strip(strip, AV_PIX_FMT_RGB24);
  ColourMapper mapper(source.name(), colorimetry, /*threads=*/1);
  VImage srgb = allocate_vips_image(size, 3, VIPS_FORMAT_UCHAR, VIPS_INTERPRETATION_sRGB);
  for (int next = 0; next < size.height; next += strip.height) {
    // All strips have one size, so the last overlaps the one before.
    const int top = std::min(next, size.height - strip.height);
    copy_to_planes(deep.crop(0, top, strip.width, strip.height).copy_memory(), *unmapped);
    mapper.map(*unmapped, *mapped);
    const int row_bytes = kPixelBytes * size.width;
    av_image_copy_plane(row_of(srgb, top), row_bytes, mapped->data[0], mapped->linesize[0],
                        row_bytes, strip.height);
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
      return map_as_video(source, colours, colorimetry);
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
