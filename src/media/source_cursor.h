#pragma once

#include <cstdint>
#include <exception>

#include "media/byte_source.h"

namespace stillframe {

/// Adapts a `ByteSource` to the read and seek callbacks of a C library. Exceptions must not pass
/// through C code, so a failed read looks like the end of the file, and `rethrow_failure` reports
/// its cause afterwards. A failed read does not return -1, because libtiff 4.5 takes that for a
/// byte count and writes outside its buffer.
class SourceCursor {
 public:
  explicit SourceCursor(const ByteSource& source) : source_(source) {}
  SourceCursor(const SourceCursor&) = delete;
  SourceCursor& operator=(const SourceCursor&) = delete;

  const ByteSource& source() const { return source_; }

  /// Apart from that, these behave as POSIX `read` and `lseek`.
  std::int64_t read(void* out, std::int64_t bytes) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;

  void rethrow_failure() const;

 private:
  const ByteSource& source_;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
};

}  // namespace stillframe
