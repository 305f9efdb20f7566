#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/file.h"
#include "base/numbers.h"
#include "media/byte_source.h"

namespace stillframe {

/// The memory for the checksums of files that were opened earlier. A file of 1 GiB takes 136 KiB.
inline constexpr std::int64_t kChecksumCacheBytes = 8 * kMebibyte;

/// Reads a file in place, up to the size that it had when it was opened, so the file may grow. A
/// read fails if its block differs from the first time that it was read. Memory grows as the square
/// root of the size, to 9 MiB for 1 TiB.
///
/// Opening an unchanged file again gives a source with the same `ContentId` and the same checksums,
/// provided that the file's times can be trusted (see `is_stable_version`). A request that takes a
/// cached digest therefore still decodes exactly the bytes that were hashed, or fails.
std::shared_ptr<const ByteSource> verified_file(std::unique_ptr<const File> file, std::string name);

}  // namespace stillframe
