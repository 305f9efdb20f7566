#pragma once

// Which part of a decoded frame a player shows, at what shape and which way up.

#include <string_view>

#include "media/image.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"
#include "media/video/tracks.h"

namespace stillframe {

// These two take a track's first frame, and refuse in a message that starts with `name`.

/// The container's crop, and of a stereoscopic video the left eye's view.
Viewport viewport_of(std::string_view name, const VideoTrack& track, const AVFrame& frame);
Orientation orientation_of(std::string_view name, const VideoTrack& track, const AVFrame& frame);

/// The part of the frame within the viewport. It shares the frame's pixels.
Av<AVFrame> visible_part(const AVFrame& frame, const Viewport& viewport);

/// Pixels are made square by changing the stored width.
Size display_size(const AVFrame& frame, Orientation orientation);

}  // namespace stillframe
