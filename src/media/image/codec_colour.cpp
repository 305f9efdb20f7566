#include "media/image/codec_colour.h"

#include <algorithm>

#include "base/error.h"
#include "media/byte_source.h"
#include "media/image/heif_properties.h"
#include "media/video/demuxer.h"
#include "media/video/ffmpeg.h"

namespace stillframe {
namespace {

/// FFmpeg parses a codec's header when it opens the decoder, so nothing has to be decoded.
std::optional<Cicp> colour_in_codec_header(AVCodecID codec, std::span<const char> header) {
  const Av<AVCodecContext> decoder = own(avcodec_alloc_context3(avcodec_find_decoder(codec)));
  decoder->log_level_offset = AV_LOG_MAX_OFFSET;
  decoder->extradata =
      own(static_cast<std::uint8_t*>(av_mallocz(header.size() + AV_INPUT_BUFFER_PADDING_SIZE)))
          .release();
  decoder->extradata_size = static_cast<int>(header.size());
  std::ranges::copy(header, decoder->extradata);
  if (avcodec_open2(decoder.get(), nullptr, nullptr) < 0) return std::nullopt;
  return Cicp{decoder->color_primaries, decoder->color_trc};
}

/// AV1 keeps its sequence header at the start of the picture's data, so the first packet is read.
std::optional<Cicp> colour_in_av1(std::span<const char> file) try {
  const auto source = source_of_bytes("", {file.begin(), file.end()});
  Demuxer demuxer(*source);
  const AVPacket* packet = demuxer.next();
  if (packet == nullptr) return std::nullopt;
  return colour_in_codec_header(AV_CODEC_ID_AV1, {reinterpret_cast<const char*>(packet->data),
                                                  static_cast<std::size_t>(packet->size)});
} catch (const Error&) {
  // FFmpeg cannot open every file that libheif can, such as a grid of tiles.
  return std::nullopt;
}

}  // namespace

std::optional<Cicp> heif_codec_colour(std::span<char> file) {
  const std::span<const char> hevc = first_heif_property(file, "hvcC");
  return hevc.empty() ? colour_in_av1(file) : colour_in_codec_header(AV_CODEC_ID_HEVC, hevc);
}

}  // namespace stillframe
