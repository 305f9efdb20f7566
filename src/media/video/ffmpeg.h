#pragma once

// FFmpeg's headers, RAII owners for its handles, and all code that depends on its version.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/crc.h>
#include <libavutil/csp.h>
#include <libavutil/dovi_meta.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libavutil/stereo3d.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string>

namespace stillframe {

/// Sets FFmpeg's process-wide settings, the first time that it is called.
void start_ffmpeg();

struct AvFree {
  void operator()(AVCodecParameters* codec) const noexcept { avcodec_parameters_free(&codec); }
  void operator()(AVCodecContext* codec) const noexcept { avcodec_free_context(&codec); }
  void operator()(AVCodecParserContext* parser) const noexcept { av_parser_close(parser); }
  void operator()(AVFilterGraph* graph) const noexcept { avfilter_graph_free(&graph); }
  void operator()(AVFormatContext* format) const noexcept { avformat_close_input(&format); }
  void operator()(AVFrame* frame) const noexcept { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const noexcept { av_packet_free(&packet); }
  void operator()(SwsContext* scaler) const noexcept { sws_freeContext(scaler); }
  void operator()(std::uint8_t* buffer) const noexcept { av_free(buffer); }
  void operator()(AVIOContext* io) const noexcept {
    av_freep(static_cast<void*>(&io->buffer));
    avio_context_free(&io);
  }
};

template <class Handle>
using Av = std::unique_ptr<Handle, AvFree>;

/// Takes ownership of the result of an FFmpeg allocation, and throws if it is null.
template <class Handle>
Av<Handle> own(Handle* handle) {
  if (handle == nullptr) throw std::bad_alloc();
  return Av<Handle>(handle);
}

/// Custom I/O for a demuxer, which passes `opaque` to the callbacks. `seek` may be null.
Av<AVIOContext> new_reader(void* opaque, int (*read)(void* opaque, std::uint8_t* out, int bytes),
                           std::int64_t (*seek)(void* opaque, std::int64_t offset,
                                                int whence) = nullptr);

/// Checks the status of a call that can fail only by running out of memory.
inline void check_allocation(int status) {
  if (status < 0) throw std::bad_alloc();
}

inline std::string describe_av_error(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return text.data();
}

inline bool is_keyframe(const AVPacket& packet) { return (packet.flags & AV_PKT_FLAG_KEY) != 0; }

inline bool is_interlaced(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED  // FFmpeg 6.1
  return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
  return frame.interlaced_frame != 0;
#endif
}

/// In FFmpeg 7.1 and 8.0, the decoder for Theora, VP3 and VP4 crashes in a frame thread after a
/// flush, which every seek causes. These codecs are fast enough without frame threads, so no
/// version uses them.
inline bool can_use_frame_threads(AVCodecID codec) {
  return codec != AV_CODEC_ID_THEORA && codec != AV_CODEC_ID_VP3 && codec != AV_CODEC_ID_VP4;
}

inline bool has_alpha(AVPixelFormat format) {
  return (av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
}

/// Row-major, 3x3; see libavutil/display.h.
using DisplayMatrix = std::array<std::int32_t, 9>;

/// The side data of this type. Empty if there is none.
inline std::span<const std::uint8_t> side_data_bytes(const AVFrame& frame,
                                                     AVFrameSideDataType type) {
  const AVFrameSideData* entry = av_frame_get_side_data(&frame, type);
  if (entry == nullptr) return {};
  return {entry->data, entry->size};
}

inline std::span<const std::uint8_t> side_data_bytes(const AVStream& stream,
                                                     AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)  // FFmpeg 6.1
  const AVPacketSideData* entry = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, type);
  if (entry == nullptr) return {};
  return {entry->data, entry->size};
#else
  std::size_t size = 0;
  const std::uint8_t* data = av_stream_get_side_data(&stream, type, &size);
  return {data, size};
#endif
}

/// The side data of a frame or a stream, viewed as the struct `Data`. Null if there is none.
template <class Data>
const Data* side_data(const auto& owner, auto type) {
  const std::span<const std::uint8_t> bytes = side_data_bytes(owner, type);
  return bytes.size() >= sizeof(Data) ? reinterpret_cast<const Data*>(bytes.data()) : nullptr;
}

}  // namespace stillframe
