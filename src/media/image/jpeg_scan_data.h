#pragma once

// JPEG has no checksum, and most bytes decode to something. These are signs of damage in a scan
// that libjpeg has decoded without complaint.

#include <cstdint>

#include "media/byte_source.h"

namespace stillframe {

/// Whether bytes that follow a scan are part of the picture. Damage can make a decoder count too
/// many blocks, and so finish early. Cameras leave bytes there too: a few, or padding, or text.
bool looks_entropy_coded(const ByteSource& source, std::int64_t start, std::int64_t bytes);

inline constexpr std::int64_t kShortestZeroedStretch = 128;

/// Whether there is a long run of zeros, as a lost sector or an unfinished copy leaves. One of
/// twice the shortest length is always found.
bool has_zeroed_stretch(const ByteSource& source, std::int64_t start, std::int64_t bytes);

}  // namespace stillframe
