#pragma once

#include <cstdint>

#include "media/source_cursor.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// Adapts a `ByteSource` to libavformat's custom I/O (`AVIOContext`).
class SourceIo {
 public:
  explicit SourceIo(const ByteSource& source);

  AVIOContext& context() { return *context_; }
  const SourceCursor& cursor() const { return cursor_; }

  /// Makes reads of this byte range succeed without reading anything, leaving FFmpeg's buffer as it
  /// was. Each call replaces the previous range. This lets us index an MP4 without reading its
  /// packets' data.
  void skip_reading(std::int64_t position, std::int64_t bytes);

 private:
  int read(std::uint8_t* out, int bytes);
  std::int64_t seek(std::int64_t offset, int whence);

  SourceCursor cursor_;
  Av<AVIOContext> context_;
  std::int64_t unread_start_ = 0;
  std::int64_t unread_end_ = 0;
};

}  // namespace stillframe
