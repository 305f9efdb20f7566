#pragma once

// Rejects videos that FFmpeg would decode wrongly, or fail on without a useful message. Each error
// starts with `name`, and says what kind of video it is.

#include <string_view>

#include "media/video/demuxer.h"

namespace stillframe {

/// Checks what the headers reveal.
void check_readable(std::string_view name, const Demuxer& demuxer);
/// Checks what only the first decoded frame reveals.
void check_readable(std::string_view name, const AVStream& stream, const AVFrame& frame);

}  // namespace stillframe
