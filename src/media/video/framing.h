#pragma once

// The display geometry of a video: its crop, pixel aspect ratio and rotation, as a player applies
// them.

#include <string_view>

#include "media/image.h"
#include "media/video/ffmpeg.h"
#include "media/video/index.h"
#include "media/video/tracks.h"

namespace stillframe {

// The next two functions take a track's first frame. Their errors start with `name`.

/// The region to show: the container's crop and, for a stereoscopic video, the left eye's view.
Viewport viewport_of(std::string_view name, const VideoTrack& track, const AVFrame& frame);
Orientation orientation_of(std::string_view name, const VideoTrack& track, const AVFrame& frame);

/// Crops the frame to the viewport without copying its pixels.
Av<AVFrame> visible_part(const AVFrame& frame, const Viewport& viewport);

/// The size on screen. Non-square pixels are corrected by scaling the width, before any rotation.
Size display_size(const AVFrame& frame, Orientation orientation);

}  // namespace stillframe
