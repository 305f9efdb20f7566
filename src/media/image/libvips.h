#pragma once

#include <vips/vips8>

#include <string>
#include <string_view>

#include "media/image.h"
#include "media/image_file.h"
#include "media/source_cursor.h"

namespace stillframe {

/// Must come before any other use of libvips.
void start_vips();

/// The first line of libvips' error log, which this empties.
std::string take_vips_error();

/// Reads the header with `loader`, such as "pngload_source". libvips decodes the first picture when
/// its pixels are first used, so the cursor must outlive the image.
vips::VImage load_with_vips(const char* loader, SourceCursor& cursor);

ImageHeader header_of(const vips::VImage& stored);

/// An image in memory, whose rows are to be filled in through `row_of`.
vips::VImage allocate_vips_image(Size size, int bands, VipsBandFormat format,
                                 VipsInterpretation interpretation);
std::uint8_t* row_of(const vips::VImage& allocated, int y);

/// Empty if the image has none. The view is valid for as long as the image is.
std::string_view embedded_icc_profile(const vips::VImage& image);
vips::VImage with_icc_profile(const vips::VImage& image, std::string_view profile);
/// `orientation` is Exif's, from 1 to 8.
vips::VImage with_orientation(const vips::VImage& image, int orientation);
/// The size that a picture has once it is turned as `orientation` says.
Size upright_size(Size stored, int orientation);

/// Of an image of 8 or 16 bits whose last band is alpha.
vips::VImage unpremultiplied(const vips::VImage& image);

}  // namespace stillframe
