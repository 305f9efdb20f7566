#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "media/video/demuxer.h"
#include "media/video/index.h"
#include "stillframe/error.h"

namespace stillframe {

/// Builds the index by reading all the packets of a new demuxer, and makes their timestamps
/// continuous. Adds a warning for each repair, and fails if there are too many packets. `name` is
/// the video's name in both. See `ScanOptions` for `keeps_gaps`.
VideoIndex index_packets(std::string_view name, Demuxer& demuxer, std::vector<Diagnostic>& warnings,
                         bool keeps_gaps = false);

}  // namespace stillframe
