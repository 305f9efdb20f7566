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

/// Detects the format from the file's signature. `kHeif` covers both AVIF and HEIC.
std::optional<ImageFormat> find_image_format(const ByteSource& source);

struct ImageHeader {
  Size size;                  ///< After Exif orientation is applied.
  int pictures = 1;           ///< The number of pages, or of an animation's frames.
  std::vector<int> delays{};  ///< For an animation, each frame's duration in milliseconds.
};

ImageHeader read_image_header(const ByteSource& source);

/// Decodes the image as a viewer shows it: rotated by its Exif orientation, converted to sRGB, and
/// composited over `background`. An animation or a multi-page file gives its first picture.
Image decode_image(const ByteSource& source, Colour background = kWhite);

/// Decodes frames of an animated WebP as `decode_image` would, and passes each to `on_frame`.
/// `frames` must be sorted, and may hold repeats.
void decode_animation(const ByteSource& source, std::span<const int> frames, Colour background,
                      const std::function<void(const Image&)>& on_frame);

std::string encode_png(const Image& image);
std::string encode_jpeg(const Image& image);

/// Writes a new PNG file, marked as ours (see png_stamp.h). Fails if the path exists.
void save_png(const Image& image, const std::filesystem::path& path);
/// Whether `save_png` wrote this file under this name and nobody has changed it since, which makes
/// it safe to delete. A symbolic link never qualifies.
bool is_as_saved(const std::filesystem::path& path);

}  // namespace stillframe
