#pragma once

#include <string>
#include <string_view>

#include "media/video/demuxer.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// The track's ICC profile, given its first frame. Empty if it has none, or if it is not an RGB
/// profile.
std::string icc_profile_of_track(const Demuxer& demuxer, const AVFrame& frame);

/// Converts a frame of packed 8-bit RGB or RGBA to sRGB, in place. `name` is the video's name in
/// errors.
void apply_icc_profile(std::string_view name, std::string_view profile, AVFrame& frame);

}  // namespace stillframe
