#include "media/video/codec.h"

#include <algorithm>

#include "base/error.h"
#include "media/video.h"

namespace stillframe {

Av<AVCodecContext> open_codec(std::string_view name, const AVCodecParameters& parameters,
                              int threads, const AVCodec* decoder) {
  if (decoder == nullptr) decoder = avcodec_find_decoder(parameters.codec_id);
  Av<AVCodecContext> codec = own(avcodec_alloc_context3(decoder));
  int status = avcodec_parameters_to_context(codec.get(), &parameters);
  // Newer versions copy this to a frame that states none, which `ColourTags` must be able to see.
  codec->colorspace = AVCOL_SPC_UNSPECIFIED;
  codec->thread_count = std::min(threads, kMaxDecoderThreads);
  if (!can_use_frame_threads(parameters.codec_id)) codec->thread_type = FF_THREAD_SLICE;
  codec->max_pixels = kMaxPixels;  // The frame size can change mid-stream.
  // Without this, FFmpeg may skip a left crop to keep rows aligned.
  codec->flags |= AV_CODEC_FLAG_UNALIGNED;
  if (status >= 0) status = avcodec_open2(codec.get(), decoder, nullptr);
  if (status < 0) {
    fail("{}: its {} video cannot be decoded ({})", name, avcodec_get_name(parameters.codec_id),
         describe_av_error(status));
  }
  return codec;
}

bool can_skip_frames(const AVCodecParameters& codec) {
  if (codec.codec_id == AV_CODEC_ID_HEVC) {
    // In HEVC, a "non-reference" frame may still be referenced from a higher temporal layer, so
    // skipping is safe only with one layer. The layer count is in the `hvcC` record (ISO/IEC
    // 14496-15).
    constexpr int kLayersByte = 21;
    const bool has_record = codec.extradata_size > kLayersByte && codec.extradata[0] == 1;
    return has_record && (codec.extradata[kLayersByte] >> 3 & 0b111) == 1;
  }
  return codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_MPEG2VIDEO;
}

}  // namespace stillframe
