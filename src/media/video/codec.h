#pragma once

#include <string_view>

#include "media/video/ffmpeg.h"

namespace stillframe {

/// Opens `decoder`, or by default FFmpeg's first for the codec. `name` is the video's, for errors.
Av<AVCodecContext> open_codec(std::string_view name, const AVCodecParameters& parameters,
                              int threads, const AVCodec* decoder = nullptr);

/// Whether non-reference frames can be skipped (AVDISCARD_NONREF) without changing any other frame.
bool can_skip_frames(const AVCodecParameters& codec);

/// Some decoders do not report a picture type. Those refuse to start on anything but a keyframe, so
/// an unknown type counts as intra.
inline bool is_intra_frame(const AVFrame& frame) {
  return frame.pict_type == AV_PICTURE_TYPE_I || frame.pict_type == AV_PICTURE_TYPE_NONE;
}

inline bool is_damaged_frame(const AVFrame& frame) {
  return frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
}

}  // namespace stillframe
