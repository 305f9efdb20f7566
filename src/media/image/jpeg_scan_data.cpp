#include "media/image/jpeg_scan_data.h"

#include <algorithm>
#include <string>

#include "base/numbers.h"
#include "media/image/bytes.h"

namespace stillframe {

// Entropy-coded data has the high bit set in about every other byte, and few runs.
bool looks_entropy_coded(const ByteSource& source, std::int64_t start, std::int64_t bytes) {
  constexpr int kMaxHighBytes = 32;
  const std::string sample = bytes_at(source, start, std::min(bytes, kKibibyte));
  int high_bytes = 0;
  for (std::size_t i = 1; i < sample.size(); ++i) {
    if ((sample[i] & 0x80) != 0 && sample[i] != sample[i - 1]) ++high_bytes;
  }
  return high_bytes > kMaxHighBytes;
}

bool has_zero_run(const ByteSource& source, std::int64_t start, std::int64_t bytes) {
  constexpr std::int64_t kChunk = 64 * kKibibyte;
  const std::string zeros(kMinZeroRun, '\0');
  for (std::int64_t done = 0; done < bytes; done += kChunk) {
    const std::string chunk = bytes_at(source, start + done, std::min(kChunk, bytes - done));
    for (std::size_t at = 0; at < chunk.size(); at += zeros.size()) {
      if (chunk.compare(at, zeros.size(), zeros) == 0) return true;
    }
  }
  return false;
}

}  // namespace stillframe
