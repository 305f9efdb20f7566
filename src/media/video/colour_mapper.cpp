#include "media/video/colour_mapper.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace stillframe {

ColourMapper::ColourMapper(std::string name, Colorimetry colorimetry, int threads)
    : name_(std::move(name)), colorimetry_(colorimetry), threads_(threads) {
  for (const auto unknown : {AVCOL_PRI_UNSPECIFIED, AVCOL_PRI_RESERVED, AVCOL_PRI_RESERVED0}) {
    if (colorimetry_.primaries == unknown)
      colorimetry_.primaries = colorimetry_.is_hdr() ? AVCOL_PRI_BT2020 : AVCOL_PRI_BT709;
  }
  // For SDR only the gamut changes: the same BT.709 curve is removed and then applied again.
  if (!colorimetry_.is_hdr() && !colorimetry_.is_linear_or_log())
    colorimetry_.transfer = AVCOL_TRC_BT709;
}

std::string ColourMapper::filters(AVPixelFormat result) const {
  const char* const planes = result == AV_PIX_FMT_RGBA ? "gbrap" : "gbrp";
  // These are in nits: HDR reference white (ITU-R BT.2408), and the peak of HLG and of most PQ
  // video. The peak is fixed because a file may state its own on only some frames, and the result
  // must not depend on where decoding began.
  constexpr double kReferenceWhite = 203;
  constexpr double kPeak = 1000;
  // The Mobius curve leaves light up to half of reference white unchanged, and compresses the rest.
  const std::string tone_mapping =
      colorimetry_.is_hdr()
          ? fmt::format("tonemap=mobius:param=0.5:desat=0:peak={},", kPeak / kReferenceWhite)
          : "";
  // zscale's approximate gamma applies HLG's system gamma to each channel and not to the luminance,
  // which oversaturates colours.
  const bool may_approximate = colorimetry_.transfer != AVCOL_TRC_ARIB_STD_B67;
  return fmt::format(
      "zscale=transfer=linear:primaries=bt709:npl={}:agamma={},format={}f32,{}"
      "zscale=transfer=bt709,format={},format={}",
      kReferenceWhite, may_approximate, planes, tone_mapping, planes, av_get_pix_fmt_name(result));
}

// The frame is converted in horizontal bands, because the filters hold 24 bytes of floats for each
// pixel.
void ColourMapper::map(const AVFrame& from, AVFrame& to) {
  constexpr int kBandPixels = 1 << 19;
  const auto result = static_cast<AVPixelFormat>(to.format);
  const Av<AVFrame> band = own(av_frame_clone(&from));
  band->height = std::clamp(kBandPixels / from.width, 1, from.height);
  band->colorspace = AVCOL_SPC_RGB;
  band->color_range = AVCOL_RANGE_JPEG;
  band->color_primaries = colorimetry_.primaries;
  band->color_trc = colorimetry_.transfer;
  if (!graph_) graph_.emplace(name_, filters(result), *band, threads_);

  for (int next = 0; next < from.height; next += band->height) {
    // All bands have one size, so the last overlaps the one before.
    const std::ptrdiff_t top = std::min(next, from.height - band->height);
    for (int plane = 0; from.data[plane] != nullptr; ++plane) {
      band->data[plane] = from.data[plane] + top * from.linesize[plane];
    }
    graph_->push(band.get());
    const Av<AVFrame> mapped = graph_->pull();
    av_image_copy_plane(to.data[0] + top * to.linesize[0], to.linesize[0], mapped->data[0],
                        mapped->linesize[0], av_image_get_linesize(result, to.width, 0),
                        band->height);
  }
}

}  // namespace stillframe
