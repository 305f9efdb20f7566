#pragma once

#include <vips/vips8>

#include "media/byte_source.h"
#include "media/image/reader.h"
#include "stillframe/media.h"

namespace stillframe {

/// Converts to three channels of 8-bit sRGB, and composites any alpha over `background`. It does
/// not apply the orientation.
vips::VImage to_opaque_srgb(const ByteSource& source, const StoredImage& stored, Colour background);

}  // namespace stillframe
