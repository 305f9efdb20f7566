#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "media/image.h"
#include "media/source.h"
#include "stillframe/media.h"

namespace stillframe {

struct ImageHeader {
  Size size;         ///< Upright.
  int pictures = 1;  ///< Pages, or frames of an animation.
  bool is_gif = false;
};

/// Empty unless the content is JPEG, PNG, WebP, GIF, TIFF, AVIF or HEIC.
std::optional<ImageHeader> read_image_header(const Source& source);

/// The picture as a viewer shows it: upright, in sRGB, with transparency over `background`. Of
/// an animation or a file of several pages, the first picture.
Image decode_image(const Source& source, Colour background = kWhite);

std::string encode_png(const Image& image);
void save_png(const Image& image, const std::filesystem::path& path);

}  // namespace stillframe
