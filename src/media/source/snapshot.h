#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/numbers.h"
#include "media/byte_source.h"
#include "media/source/local_file.h"

namespace stillframe {

inline constexpr std::int64_t kLargestSnapshot = 16 * kMebibyte;
/// What all the snapshots of the process may hold together, however many files are open.
inline constexpr std::int64_t kSnapshotBudget = 64 * kMebibyte;

/// A copy in memory of one whole version of a small file, which may then be rewritten freely. If
/// the file is being written just now, this waits for the writer, for two seconds at most.
/// Null if the file is too large, the budget is spent or the writer does not finish.
std::shared_ptr<const ByteSource> take_snapshot(const LocalFile& file, const std::string& name);

}  // namespace stillframe
