#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "media/byte_source.h"
#include "media/image.h"
#include "media/probe.h"
#include "stillframe/error.h"

namespace stillframe {

/// More threads gain little, and each holds frames of its own. FFmpeg's own choice stops here too.
inline constexpr int kMaxDecoderThreads = 16;

struct DecodeOptions {
  int threads = 1;
  Colour background = kWhite;  ///< Behind transparent parts.
};

using FrameCallback = std::function<void(const Image&)>;

struct DecodeOutcome {
  /// Set if a wanted frame could not be decoded: what the whole video really holds.
  std::optional<MediaInfo> corrected;
  std::vector<Diagnostic> warnings;
  int frames_decoded = 0;  ///< The work done: wanted frames, and others on the way to them.
};

/// Passes the wanted frames to `on_frame` in order, each at `info.size`. `frames` are ascending
/// numbers of frames in the whole video, and one may repeat. No frame is passed after one that
/// could not be decoded. Refuses a video in which nothing decodes.
DecodeOutcome decode_frames(const ByteSource& source, const MediaInfo& info,
                            std::span<const int> frames, const DecodeOptions& options,
                            const FrameCallback& on_frame);

}  // namespace stillframe
