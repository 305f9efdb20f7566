#pragma once

// Videos that FFmpeg would decode into something other than what they show, or fail on without a
// reason. Each is refused by its name, in a message that starts with `name`.

#include <string_view>

#include "media/video/demuxer.h"

namespace stillframe {

/// Going by the headers.
void check_readable(std::string_view name, const Demuxer& demuxer);
/// Going by the track's first frame.
void check_readable(std::string_view name, const AVStream& stream, const AVFrame& frame);

}  // namespace stillframe
