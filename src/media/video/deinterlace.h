#pragma once

#include <string>

#include "media/video/ffmpeg.h"

namespace stillframe {

/// The frame at the moment of its first field. Without its neighbours, which may be null, the other
/// lines are interpolated even where nothing moves. `name` is what errors call the video.
Av<AVFrame> deinterlace(const std::string& name, const AVFrame* before, const AVFrame& frame,
                        const AVFrame* after);

}  // namespace stillframe
