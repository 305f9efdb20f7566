#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "media/video/demuxer.h"
#include "media/video/index.h"
#include "stillframe/error.h"

namespace stillframe {

/// Goes through all the packets of a fresh demuxer, and puts them on one steady clock. Adds to
/// `warnings` what that took, and refuses too many packets, in messages that start with `name`.
VideoIndex index_packets(std::string_view name, Demuxer& demuxer,
                         std::vector<Diagnostic>& warnings);

}  // namespace stillframe
