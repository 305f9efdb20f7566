#pragma once

#include <string_view>

#include "media/source_cursor.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// Detects the container format of `io`, which reads through `cursor`. Only self-contained video
/// formats on an allow list are accepted, and the check comes before any demuxer has parsed the
/// file.
const AVInputFormat& find_container(AVIOContext& io, const SourceCursor& cursor);
/// Refuses a format that is not on that list, with an error that starts with `name`.
void check_video_container(std::string_view name, const AVInputFormat& container);

/// Whether this is an elementary stream, such as raw H.264, which has no timestamps.
bool is_raw_stream(const AVInputFormat& container);
/// Whether this is BMP, the one still image format that FFmpeg decodes for us because libvips
/// cannot.
bool is_still_image(const AVInputFormat& container);
bool is_flv(const AVInputFormat& container);

/// `names` is a comma-separated list of FFmpeg's demuxer names.
inline bool is_one_of(const AVInputFormat& container, const char* names) {
  return av_match_list(container.name, names, ',') > 0;
}

}  // namespace stillframe
