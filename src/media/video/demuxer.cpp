#include "media/video/demuxer.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <string_view>

#include "base/error.h"

namespace stillframe {
namespace {

int read_source(void* cursor, std::uint8_t* out, int bytes) {
  const std::int64_t count = static_cast<SourceCursor*>(cursor)->read(out, bytes);
  if (count < 0) return AVERROR(EIO);
  return count == 0 ? AVERROR_EOF : static_cast<int>(count);
}

std::int64_t seek_source(void* opaque, std::int64_t offset, int whence) {
  auto& cursor = *static_cast<SourceCursor*>(opaque);
  if ((whence & AVSEEK_SIZE) != 0) return cursor.source().size();
  return cursor.seek(offset, whence & ~AVSEEK_FORCE);
}

Av<AVIOContext> open_io(SourceCursor& cursor) {
  constexpr int kBufferBytes = 64 << 10;
  Av<std::uint8_t> buffer = own(static_cast<std::uint8_t*>(av_malloc(kBufferBytes)));
  Av<AVIOContext> io = own(avio_alloc_context(buffer.get(), kBufferBytes, /*write_flag=*/0, &cursor,
                                              read_source, nullptr, seek_source));
  io->buffer = buffer.release();  // Freed with `io` from here on.
  return io;
}

}  // namespace

Demuxer::Demuxer(const Source& source)
    : cursor_(source), io_(open_io(cursor_)), packet_(own(av_packet_alloc())) {
  static std::once_flag silenced;
  std::call_once(silenced, av_log_set_level, AV_LOG_QUIET);
  open_container();
  choose_stream();
}

void Demuxer::open_container() {
  const std::string name = cursor_.source().name();
  // FFmpeg is given no file name, so the content alone decides the format.
  const AVInputFormat* container = nullptr;
  const int score = av_probe_input_buffer2(io_.get(), &container, "", nullptr, 0, 0);
  cursor_.rethrow_failure();
  // A low score is a guess: a PDF with a photo in it gets one as motion JPEG.
  if (score <= AVPROBE_SCORE_RETRY) fail("{}: is not an image or a video", name);

  // FFmpeg calls its readers of still images "bmp_pipe", "svg_pipe" and so on.
  if (const std::string_view reader = container->name; reader.ends_with("_pipe")) {
    fail("{}: {} images are not supported; convert it to PNG or JPEG", name,
         reader.substr(0, reader.rfind('_')));
  }

  format_ = own(avformat_alloc_context());
  format_->pb = io_.get();
  // Playlists name other files and addresses. Opening any takes a protocol, and none is allowed.
  if (av_opt_set(format_.get(), "protocol_whitelist", "none", 0) < 0) throw std::bad_alloc();

  AVFormatContext* format = format_.release();  // A failure to open frees it and leaves null.
  int status = avformat_open_input(&format, "", container, nullptr);
  format_.reset(format);
  if (status >= 0) status = avformat_find_stream_info(format, nullptr);
  cursor_.rethrow_failure();
  if (status < 0) {
    fail("{}: cannot be read as {}: it is damaged, cut off or refers to other files", name,
         container->long_name != nullptr ? container->long_name : container->name);
  }
}

void Demuxer::choose_stream() {
  bool has_sound = false;
  for (AVStream* stream : std::span(format_->streams, format_->nb_streams)) {
    has_sound |= stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    // Cover art poses as a video of one frame.
    if ((stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0) {
      stream->codecpar->codec_type = AVMEDIA_TYPE_ATTACHMENT;
    }
  }
  const int best = av_find_best_stream(format_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (best < 0) {
    fail("{}: {}", cursor_.source().name(),
         has_sound ? "holds sound but no video" : "is not an image or a video");
  }
  stream_ = format_->streams[best];
}

AVRational Demuxer::pixel_aspect() const {
  return av_guess_sample_aspect_ratio(format_.get(), stream_, nullptr);
}

AVRational Demuxer::nominal_rate() const {
  return av_guess_frame_rate(format_.get(), stream_, nullptr);
}

AVPacket* Demuxer::next() {
  while (true) {
    av_packet_unref(packet_.get());
    const int status = av_read_frame(format_.get(), packet_.get());
    cursor_.rethrow_failure();
    if (status < 0) return nullptr;

    if (const std::int64_t start = std::max(packet_->pts, packet_->dts); start != AV_NOPTS_VALUE) {
      const double tick = av_q2d(format_->streams[packet_->stream_index]->time_base);
      seconds_read_ = std::max(seconds_read_, tick * start + tick * packet_->duration);
    }
    // An empty packet is no frame, and a decoder would take it for the end of the stream.
    if (packet_->stream_index == stream_->index && packet_->size > 0) return packet_.get();
  }
}

double Demuxer::seconds_unread() const {
  const bool stated = format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                      format_->duration != AV_NOPTS_VALUE;
  return stated ? static_cast<double>(format_->duration) / AV_TIME_BASE - seconds_read_ : 0;
}

}  // namespace stillframe
