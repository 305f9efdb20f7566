#pragma once

#include <string_view>

namespace stillframe {

/// The prefix of Exif data in a JPEG file.
inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

/// The Exif orientation, from 1 to 8, or 1 if there is none. `exif` must begin with `kExifPrefix`.
int exif_orientation(std::string_view exif);

}  // namespace stillframe
