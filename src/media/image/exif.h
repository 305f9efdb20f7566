#pragma once

#include <string_view>

namespace stillframe {

/// What Exif data begins with in a JPEG file.
inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

/// From 1 to 8, and 1 if none is stated. `exif` begins with `kExifPrefix`.
int exif_orientation(std::string_view exif);

}  // namespace stillframe
