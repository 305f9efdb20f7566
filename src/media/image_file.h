#pragma once

#include <filesystem>

#include "media/image.h"
#include "media/source.h"

namespace stillframe {

/// The picture as a viewer shows it: upright, in sRGB, with transparency over white.
Image decode_image(const Source& source);

void save_png(const Image& image, const std::filesystem::path& path);

}  // namespace stillframe
