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

/// FFmpeg's automatic thread count has the same cap. More threads gain little, and each holds its
/// own frames.
inline constexpr int kMaxDecoderThreads = 16;

struct DecodeOptions {
  int threads = 1;
  Colour background = kWhite;  ///< Transparent pixels are composited over this colour.
};

using FrameCallback = std::function<void(const Image&)>;

struct DecodeOutcome {
  /// Set if a requested frame could not be decoded. It describes the frames that the whole video
  /// really holds, so that the caller can sample again.
  std::optional<MediaInfo> corrected;
  std::vector<Diagnostic> warnings;
  /// All frames decoded, including those that were needed only to reach the requested ones.
  int frames_decoded = 0;
};

/// Decodes the requested frames and passes them to `on_frame` in order, each at `info.size`. The
/// image is valid only during the call. `frames` are sorted frame numbers in the whole video, and
/// may hold repeats. Decoding stops at the first one that cannot be decoded (see
/// `DecodeOutcome::corrected`), and fails if the video has no decodable frame.
DecodeOutcome decode_frames(const ByteSource& source, const MediaInfo& info,
                            std::span<const int> frames, const DecodeOptions& options,
                            const FrameCallback& on_frame);

}  // namespace stillframe
