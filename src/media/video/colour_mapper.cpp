#include "media/video/colour_mapper.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace stillframe {

ColourMapper::ColourMapper(std::string name, Light light, int threads)
    : name_(std::move(name)), light_(light), threads_(threads) {
  for (const auto unknown : {AVCOL_PRI_UNSPECIFIED, AVCOL_PRI_RESERVED, AVCOL_PRI_RESERVED0}) {
    if (light_.primaries == unknown)
      light_.primaries = light_.is_hdr() ? AVCOL_PRI_BT2020 : AVCOL_PRI_BT709;
  }
  // An ordinary curve is undone and put back.
  if (!light_.is_hdr() && !light_.lacks_gamma()) light_.transfer = AVCOL_TRC_BT709;
}

std::string ColourMapper::filters(AVPixelFormat result) const {
  const char* const planes = result == AV_PIX_FMT_RGBA ? "gbrap" : "gbrp";
  // In nits: HDR's white of paper (ITU-R BT.2408), and the peak of HLG and of most PQ. A file's own
  // peak may come only with some frames, and a picture must not depend on where decoding began.
  constexpr double kPaperWhite = 203;
  constexpr double kPeak = 1000;
  // Light up to half of white is kept as it is, and the rest is bent to fit.
  const std::string tone_mapping =
      light_.is_hdr()
          ? fmt::format("tonemap=mobius:param=0.5:desat=0:peak={},", kPeak / kPaperWhite)
          : "";
  // The quick way applies HLG's gamma to each channel, and not to the brightness: too vivid.
  const bool may_approximate = light_.transfer != AVCOL_TRC_ARIB_STD_B67;
  return fmt::format(
      "zscale=transfer=linear:primaries=bt709:npl={}:agamma={},format={}f32,{}"
      "zscale=transfer=bt709,format={},format={}",
      kPaperWhite, may_approximate, planes, tone_mapping, planes, av_get_pix_fmt_name(result));
}

// In bands, since the filters hold 24 bytes of floats for each pixel that they are given.
void ColourMapper::map(const AVFrame& from, AVFrame& to) {
  constexpr int kBandPixels = 1 << 19;
  const auto result = static_cast<AVPixelFormat>(to.format);
  const Av<AVFrame> band = own(av_frame_clone(&from));
  band->height = std::clamp(kBandPixels / from.width, 1, from.height);
  band->colorspace = AVCOL_SPC_RGB;
  band->color_range = AVCOL_RANGE_JPEG;
  band->color_primaries = light_.primaries;
  band->color_trc = light_.transfer;
  if (!graph_) graph_.emplace(name_, filters(result), *band, threads_);

  for (int next = 0; next < from.height; next += band->height) {
    const std::ptrdiff_t top = std::min(next, from.height - band->height);  // The last overlaps.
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
