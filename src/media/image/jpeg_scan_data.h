#pragma once

// JPEG has no checksum, and almost any bytes decode to something. These heuristics detect damage in
// a scan that libjpeg decoded without complaint.

#include <cstdint>

#include "media/byte_source.h"

namespace stillframe {

/// Whether the bytes left over after a scan look like picture data. If so, damage made the decoder
/// count too many blocks and finish early. Cameras also leave bytes there, but only a few, or
/// padding, or text.
bool looks_entropy_coded(const ByteSource& source, std::int64_t start, std::int64_t bytes);

inline constexpr std::int64_t kMinZeroRun = 128;

/// Whether the range holds a long run of zeros, as a lost disk sector or an unfinished copy leaves.
/// Only aligned runs are tested, so detection is certain from twice `kMinZeroRun` bytes.
bool has_zero_run(const ByteSource& source, std::int64_t start, std::int64_t bytes);

}  // namespace stillframe
