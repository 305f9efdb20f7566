#pragma once

// What a file may be at most, beside `kMaxPixels`. docs/media.md states each of them.

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/numbers.h"

namespace stillframe {

/// Some decoders hold a whole image file in memory. This is `kMaxPixels` of raw 16-bit RGBA.
inline constexpr std::int64_t kMaxImageBytes = kGibibyte;
inline constexpr std::int64_t kMaxFileBytes = 1024 * kGibibyte;
/// What comes through a pipe is copied to a temporary file, since containers are read out of order.
inline constexpr std::int64_t kMaxPipedBytes = 4 * kGibibyte;
/// A day at 30 frames a second. Each frame has an entry in the index.
inline constexpr std::int64_t kMaxFrames = 3'000'000;
inline constexpr int kMaxHours = 48;
inline constexpr int kMaxSeconds = kMaxHours * 3600;

// Each refuses in a message that starts with `name`.

/// `kind` completes "the limit for".
void check_byte_limit(std::string_view name, std::int64_t bytes, std::int64_t most,
                      std::string_view kind);
void check_length_limits(std::string_view name, std::int64_t frames, double seconds);
/// Refuses a choice of a video track, from 0, in a video that has only `count` of them.
void check_track_number(std::string_view name, std::optional<int> track, int count);

}  // namespace stillframe
