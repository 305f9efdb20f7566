#pragma once

#include <string>
#include <string_view>

#include "media/video/demuxer.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// The ICC profile that a track's RGB colours have, given its first frame. Empty if there is none.
std::string icc_profile_of_track(const Demuxer& demuxer, const AVFrame& frame);

/// Brings a frame of packed 8-bit RGB or RGBA to sRGB. `name` is what errors call the video.
void apply_icc_profile(std::string_view name, std::string_view profile, AVFrame& frame);

}  // namespace stillframe
