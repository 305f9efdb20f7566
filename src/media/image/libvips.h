#pragma once

#include <vips/vips8>

#include <string>
#include <string_view>

#include "media/image.h"
#include "media/image_file.h"
#include "media/source_cursor.h"

namespace stillframe {

/// Initialises libvips. It must be called before any other use of libvips, and may be called again.
void start_vips();

/// Returns the first line of libvips' error log, and clears the log.
std::string take_vips_error();

/// Reads the header with `loader`, such as "pngload_source". libvips decodes the first picture when
/// its pixels are first used, so the cursor must outlive the image.
vips::VImage load_with_vips(const char* loader, SourceCursor& cursor);

ImageHeader header_of(const vips::VImage& stored);

/// Allocates an image whose rows the caller fills through `row_of`. A "band" is libvips' word for a
/// channel.
vips::VImage allocate_vips_image(Size size, int bands, VipsBandFormat format,
                                 VipsInterpretation interpretation);
std::uint8_t* row_of(const vips::VImage& allocated, int y);

/// Empty if the image has none. The view is valid for as long as the image is.
std::string_view embedded_icc_profile(const vips::VImage& image);
vips::VImage with_icc_profile(const vips::VImage& image, std::string_view profile);
/// Attaches an Exif orientation, from 1 to 8, without moving any pixel.
vips::VImage with_orientation(const vips::VImage& image, int orientation);
/// The size of an image after its Exif orientation is applied.
Size upright_size(Size stored, int orientation);

/// Converts premultiplied alpha to straight alpha, in an 8- or 16-bit image whose last band is
/// alpha.
vips::VImage unpremultiplied(const vips::VImage& image);

}  // namespace stillframe
