#pragma once

#include "media/source.h"
#include "media/source_cursor.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// The packets of a source's video stream, in the order they are stored. Every demuxer of one
/// source gives the same packets, so a packet's number identifies it.
class Demuxer {
 public:
  /// Refuses a source without a video stream.
  explicit Demuxer(const Source& source);

  const AVStream& stream() const { return *stream_; }
  /// A pixel's width over its height; 0 if the file does not say.
  AVRational pixel_aspect() const;
  /// Frames a second, going by the headers; 0 if they do not say.
  AVRational nominal_rate() const;
  bool clock_may_restart() const { return (format_->iformat->flags & AVFMT_TS_DISCONT) != 0; }

  /// Valid until the next call. Null at the end, or where the container can be read no further.
  AVPacket* next();

  /// By how many seconds the packets read so far, of any stream, fall short of the stated length.
  double seconds_unread() const;

 private:
  void open_container();
  void choose_stream();

  SourceCursor cursor_;
  Av<AVIOContext> io_;
  Av<AVFormatContext> format_;
  Av<AVPacket> packet_;
  AVStream* stream_ = nullptr;
  double seconds_read_ = 0;
};

}  // namespace stillframe
