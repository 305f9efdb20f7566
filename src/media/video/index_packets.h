#pragma once

#include <string_view>

#include "media/video/demuxer.h"
#include "media/video/index.h"

namespace stillframe {

/// Goes through all the packets of a fresh demuxer, and puts them on one steady clock. Refuses too
/// many, in a message that starts with `name`.
VideoIndex index_packets(std::string_view name, Demuxer& demuxer);

}  // namespace stillframe
