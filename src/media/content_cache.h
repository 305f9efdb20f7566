#pragma once

// Hashing and probing both read a whole file, which takes seconds for a large video. Their results
// are kept for the life of the process under the source's `ContentId`, so that a second request
// about the same file reads nothing. A source without an id is read every time.
//
// All clients share these caches. An entry is a function of the bytes alone, holds no name, and can
// be reached only by opening the file, so it gives a client nothing that it could not compute.

#include <cstdint>
#include <optional>

#include "base/digest.h"
#include "base/numbers.h"
#include "media/byte_source.h"
#include "media/probe.h"

namespace stillframe {

/// The memory for digests and probe results. An hour of video at 30 frames a second takes 6 MiB.
inline constexpr std::int64_t kContentCacheBytes = 32 * kMebibyte;

/// Adds the size and all the bytes of `source` to `hasher`.
void add_content(Hasher& hasher, const ByteSource& source);

/// The digest of an image or video file.
Digest cached_digest(const ByteSource& source);

/// The result of `probe`. Its warnings name `source`, whichever source was probed first.
MediaInfo cached_probe(const ByteSource& source, Animation animation, std::optional<int> track);

}  // namespace stillframe
