#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/file.h"
#include "base/numbers.h"
#include "media/byte_source.h"

namespace stillframe {

inline constexpr std::int64_t kMaxSnapshotBytes = 16 * kMebibyte;
/// The total memory for all snapshots in the process, however many files are open.
inline constexpr std::int64_t kSnapshotBudget = 64 * kMebibyte;

/// Copies a small file into memory, so that it can be rewritten (by a camera, say) without failing
/// the request. If the file is being written right now, this waits up to two seconds for a complete
/// version. Returns null if the file is too large, the budget is used up or the writer does not
/// finish.
std::shared_ptr<const ByteSource> take_snapshot(const File& file, const std::string& name);

}  // namespace stillframe
