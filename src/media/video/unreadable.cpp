#include "media/video/unreadable.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "base/error.h"
#include "media/video/container.h"

namespace stillframe {
namespace {

[[noreturn]] void refuse_dolby_vision(std::string_view name, int profile) {
  fail(
      "{}: is Dolby Vision profile {}, whose colours only a Dolby Vision player can restore; "
      "convert it to HDR10 or SDR",
      name, profile);
}

/// The codec's name for an error: FFmpeg's if it knows the codec, and otherwise the container's.
std::string codec_name_of(const VideoTrack& track) {
  const AVCodecParameters& codec = *track.stream->codecpar;
  if (codec.codec_id != AV_CODEC_ID_NONE) return avcodec_get_name(codec.codec_id);
  if (codec.codec_tag == 0) return track.header.codec.empty() ? "unnamed" : track.header.codec;
  std::array<char, AV_FOURCC_MAX_STRING_SIZE> fourcc{};
  return av_fourcc_make_string(fourcc.data(), codec.codec_tag);
}

/// swscale silently uses BT.601 for a YUV matrix that it does not know.
bool has_unknown_matrix(const AVFrame& frame) {
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const bool is_yuv = format.nb_components >= 3 && (format.flags & AV_PIX_FMT_FLAG_RGB) == 0;
  const AVColorSpace matrix = frame.colorspace;
  return is_yuv && (matrix == AVCOL_SPC_YCGCO ||
                    (matrix > AVCOL_SPC_BT2020_CL && matrix != AVCOL_SPC_CHROMA_DERIVED_NCL &&
                     av_color_space_name(matrix) != nullptr));
}

/// HEVC declares an alpha layer in an SEI message that is stored with its parameter sets.
bool has_alpha_layer(const AVCodecParameters& codec) {
  // These bytes are the NAL header of a prefix SEI, and the payload type of alpha_channel_info
  // (H.265, F.14.2.8).
  constexpr std::array<std::uint8_t, 3> kAlphaChannelInfo{39 << 1, 1, 165};
  const std::span settings(codec.extradata, codec.extradata_size);
  return codec.codec_id == AV_CODEC_ID_HEVC &&
         !std::ranges::search(settings, kAlphaChannelInfo).empty();
}

}  // namespace

void check_readable(std::string_view name, const Demuxer& demuxer) {
  const VideoTrack& track = demuxer.track();
  const AVCodecID codec = track.stream->codecpar->codec_id;
  if (track.header.is_encrypted) fail("{}: its video is encrypted (DRM)", name);
  // An FFmpeg that is too old for this FLV extension reports another codec, or none.
  if (is_flv(demuxer.container()) && !track.header.codec.empty() &&
      track.header.codec != avcodec_get_name(codec)) {
    fail("{}: holds {} video in FLV, which FFmpeg {} cannot read; FFmpeg 8 can copy it to an MP4",
         name, track.header.codec, av_version_info());
  }
  // Profile 5 uses Dolby's proprietary colour space. So do profiles 10 and 20, unless they declare
  // a compatible base layer.
  if (const auto* dolby =
          side_data<AVDOVIDecoderConfigurationRecord>(*track.stream, AV_PKT_DATA_DOVI_CONF)) {
    const int profile = dolby->dv_profile;
    if (profile == 5 || (profile >= 10 && dolby->dv_bl_signal_compatibility_id == 0)) {
      refuse_dolby_vision(name, profile);
    }
  }
  if (avcodec_find_decoder(codec) == nullptr) {
    fail("{}: FFmpeg has no decoder for its video codec ({})", name, codec_name_of(track));
  }
}

void check_readable(std::string_view name, const AVStream& stream, const AVFrame& frame) {
  // A raw stream has no Dolby Vision configuration record, and remuxing may lose it. The frame's
  // metadata still identifies profile 5.
  if (const auto* dolby = side_data<AVDOVIMetadata>(frame, AV_FRAME_DATA_DOVI_METADATA)) {
    const AVDOVIRpuDataHeader& header = *av_dovi_get_header(dolby);
    if (header.vdr_rpu_profile == 0 && header.bl_video_full_range_flag != 0) {
      refuse_dolby_vision(name, 5);
    }
  }
  if (has_unknown_matrix(frame)) {
    fail("{}: its colours are stored as {}, which cannot be converted to RGB", name,
         av_color_space_name(frame.colorspace));
  }
  if (has_alpha_layer(*stream.codecpar) && !has_alpha(static_cast<AVPixelFormat>(frame.format))) {
    fail(
        "{}: is HEVC with a layer of transparency, which FFmpeg {} cannot decode; export it "
        "without transparency, or as ProRes 4444",
        name, av_version_info());
  }
}

}  // namespace stillframe
