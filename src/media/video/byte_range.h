#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "media/byte_source.h"

namespace stillframe {

/// A range of a source that a parser consumes from the front. Reads past its end give zeros, so a
/// damaged header cannot lead the parser outside the element that it is in.
class ByteRange {
 public:
  explicit ByteRange(const ByteSource& source) : source_(&source), end_(source.size()) {}

  std::int64_t size() const { return end_ - start_; }
  bool empty() const { return start_ == end_; }

  /// Splits off the first `bytes` bytes, or all that are left, without reading them.
  ByteRange take(std::uint64_t bytes) {
    ByteRange front = *this;
    start_ += static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, size()));
    front.end_ = start_;
    return front;
  }

  ByteRange& skip(std::uint64_t bytes) {
    take(bytes);
    return *this;
  }

  std::string text(int bytes) {
    std::string text(bytes, '\0');
    const ByteRange front = take(bytes);
    source_->read(front.start_, std::as_writable_bytes(std::span(text)).first(front.size()));
    return text;
  }

  /// Reads a null-terminated string of up to 64 bytes. Unprintable characters become '?'.
  std::string name() {
    const std::string padded = text(64);
    std::string name = padded.substr(0, padded.find('\0'));
    std::ranges::replace_if(name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return name;
  }

  /// Reads a big-endian integer of up to 8 bytes.
  std::uint64_t number(int bytes) {
    std::uint64_t value = 0;
    for (const unsigned char byte : text(bytes)) value = value << 8 | byte;
    return value;
  }

 private:
  const ByteSource* source_;
  std::int64_t start_ = 0;
  std::int64_t end_;
};

}  // namespace stillframe
