#pragma once

#include <functional>
#include <span>

#include "media/video.h"
#include "media/video/ffmpeg.h"

namespace stillframe {

/// As `decode_frames`, but no frame is wanted twice, and each is passed as its decoder gave it.
DecodeOutcome search_frames(const ByteSource& source, const MediaInfo& info,
                            std::span<const int> frames, int threads,
                            const std::function<void(int number, const AVFrame&)>& on_frame);

}  // namespace stillframe
