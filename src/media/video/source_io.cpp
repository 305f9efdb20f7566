#include "media/video/source_io.h"

#include <algorithm>
#include <cstdio>

namespace stillframe {

SourceIo::SourceIo(const ByteSource& source) : cursor_(source) {
  context_ = new_reader(
      this,
      [](void* io, std::uint8_t* out, int bytes) {
        return static_cast<SourceIo*>(io)->read(out, bytes);
      },
      [](void* io, std::int64_t offset, int whence) {
        return static_cast<SourceIo*>(io)->seek(offset, whence);
      });
}

void SourceIo::skip_reading(std::int64_t position, std::int64_t bytes) {
  const std::int64_t size = cursor_.source().size();
  context_->direct = 1;  // This turns off FFmpeg's read-ahead.
  unread_start_ = std::clamp<std::int64_t>(position, 0, size);
  unread_end_ = std::min(unread_start_ + bytes, size);
}

int SourceIo::read(std::uint8_t* out, int bytes) {
  if (const std::int64_t position = cursor_.seek(0, SEEK_CUR);
      position >= unread_start_ && position < unread_end_) {
    const std::int64_t end = std::min(position + bytes, unread_end_);
    return static_cast<int>(cursor_.seek(end, SEEK_SET) - position);
  }
  const std::int64_t count = cursor_.read(out, bytes);
  return count == 0 ? AVERROR_EOF : static_cast<int>(count);
}

std::int64_t SourceIo::seek(std::int64_t offset, int whence) {
  if ((whence & AVSEEK_SIZE) != 0) return cursor_.source().size();
  return cursor_.seek(offset, whence & ~AVSEEK_FORCE);
}

}  // namespace stillframe
