#pragma once

// Limits on input files; see also `kMaxPixels`. docs/media.md lists them for users.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/numbers.h"

namespace stillframe {

/// Some decoders hold a whole image file in memory. This limit admits `kMaxPixels` of uncompressed
/// 16-bit RGBA.
inline constexpr std::int64_t kMaxImageBytes = kGibibyte;
inline constexpr std::int64_t kMaxFileBytes = 1024 * kGibibyte;
/// Piped input is copied to a temporary file, because demuxers need to seek.
inline constexpr std::int64_t kMaxPipedBytes = 4 * kGibibyte;
/// This is about a day at 30 frames a second. It bounds the index, which has an entry for each
/// frame.
inline constexpr std::int64_t kMaxFrames = 3'000'000;
inline constexpr int kMaxHours = 48;
inline constexpr int kMaxSeconds = kMaxHours * 3600;

// Each of these fails with an error that starts with `name`.

/// `kind` says what the limit applies to, such as "an image".
void check_byte_limit(std::string_view name, std::int64_t bytes, std::int64_t limit,
                      std::string_view kind);
void check_length_limits(std::string_view name, std::int64_t frames, double seconds);
/// Fails unless `track` is unset or is one of `count` video tracks, numbered from 0.
void check_track_number(std::string_view name, std::optional<int> track, int count);

}  // namespace stillframe
