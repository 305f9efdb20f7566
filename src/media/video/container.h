#pragma once

#include "media/source_cursor.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// FFmpeg's reader for the content of `io`, which reads through `cursor`. Refuses all but the
/// formats that hold a video within themselves, before any reader has been run.
const AVInputFormat& find_container(AVIOContext& io, const SourceCursor& cursor);

/// Whether it is a codec's bare stream, with no timestamps around its frames.
bool is_raw(const AVInputFormat& container);
/// Whether it is an image, of the one format for which libvips has no reader of its own.
bool is_still(const AVInputFormat& container);
bool is_flv(const AVInputFormat& container);

/// `names` are FFmpeg's, with commas between them.
inline bool is_one_of(const AVInputFormat& container, const char* names) {
  return av_match_list(container.name, names, ',') > 0;
}

}  // namespace stillframe
