#pragma once

#include <cstdint>

#include "media/source_cursor.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// A source as libavformat reads one.
class SourceIo {
 public:
  explicit SourceIo(const ByteSource& source);

  AVIOContext& context() { return *context_; }
  const SourceCursor& cursor() const { return cursor_; }

  /// From now on these bytes, and no others, count as read without being read: their place in
  /// FFmpeg's buffer is left as it was. That walks a table of packets at no cost for their size.
  void pass_over(std::int64_t position, std::int64_t bytes);

 private:
  int read(std::uint8_t* out, int bytes);
  std::int64_t seek(std::int64_t offset, int whence);

  SourceCursor cursor_;
  Av<AVIOContext> context_;
  std::int64_t unread_start_ = 0;
  std::int64_t unread_end_ = 0;
};

}  // namespace stillframe
