#include "media/source_cursor.h"

#include <cstdio>
#include <limits>

namespace stillframe {

std::int64_t SourceCursor::read(void* out, std::int64_t bytes) noexcept {
  if (position_ >= source_.size()) return 0;
  try {
    const std::span buffer(static_cast<std::byte*>(out), bytes);
    const auto count = static_cast<std::int64_t>(source_.read(position_, buffer));
    position_ += count;
    return count;
  } catch (...) {
    failure_ = std::current_exception();
    return 0;
  }
}

std::int64_t SourceCursor::seek(std::int64_t offset, int whence) noexcept {
  const std::int64_t origin = whence == SEEK_CUR   ? position_
                              : whence == SEEK_END ? source_.size()
                                                   : 0;
  if (offset < -origin || offset > std::numeric_limits<std::int64_t>::max() - origin) return -1;
  position_ = origin + offset;
  return position_;
}

void SourceCursor::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace stillframe
