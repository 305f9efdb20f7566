#pragma once

#include <functional>
#include <span>

#include "media/video.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// Seeks to and decodes `frames`, as `decode_frames` does. Here `frames` must hold no repeats, and
/// each is passed on in the decoder's own pixel format.
DecodeOutcome search_frames(const ByteSource& source, const MediaInfo& info,
                            std::span<const int> frames, int threads,
                            const std::function<void(int number, const AVFrame&)>& on_frame);

}  // namespace stillframe
