#pragma once

#include <string>

#include "media/video/ffmpeg.h"

namespace stillframe {

/// Deinterlaces `frame` with FFmpeg's bwdif filter, keeping its first field. `before` and `after`
/// are the neighbouring frames. They may be null, but the missing lines are then interpolated even
/// where nothing moves. `name` is the video's name in errors.
Av<AVFrame> deinterlace(const std::string& name, const AVFrame* before, const AVFrame& frame,
                        const AVFrame* after);

}  // namespace stillframe
