#pragma once

// Helpers for parsing the few header fields that no library exposes.

#include <cstdint>
#include <string>
#include <string_view>

#include "media/byte_source.h"

namespace stillframe {

/// Reads `count` bytes at `offset`, or fewer if the source ends first.
inline std::string bytes_at(const ByteSource& source, std::int64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(source.read(offset, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

/// Parses up to four bytes as a big-endian integer.
inline std::uint32_t big_endian_number(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

}  // namespace stillframe
