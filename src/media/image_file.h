#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "media/byte_source.h"
#include "media/image.h"
#include "stillframe/media.h"

namespace stillframe {

enum class ImageFormat { kJpeg, kPng, kWebp, kGif, kTiff, kHeif };

/// Empty unless the content starts as JPEG, PNG, WebP, GIF, TIFF, AVIF or HEIC does.
std::optional<ImageFormat> find_image_format(const ByteSource& source);

struct ImageHeader {
  Size size;                  ///< Upright.
  int pictures = 1;           ///< Pages, or frames of an animation.
  std::vector<int> delays{};  ///< Of an animation: milliseconds for each picture.
};

ImageHeader read_image_header(const ByteSource& source);

/// The picture as a viewer shows it: upright, in sRGB, with transparency over `background`. Of
/// an animation or a file of several pages, the first picture.
Image decode_image(const ByteSource& source, Colour background = kWhite);

/// Passes some frames of an animated WebP in the same way. `frames` ascend, and one may repeat.
void decode_animation(const ByteSource& source, std::span<const int> frames, Colour background,
                      const std::function<void(const Image&)>& on_frame);

std::string encode_png(const Image& image);

/// Makes a new file, and fails if the name is taken.
void save_png(const Image& image, const std::filesystem::path& path);
/// Whether `save_png` made this file, under this name, and nobody has changed it. A link never is.
bool is_as_saved(const std::filesystem::path& path);

}  // namespace stillframe
