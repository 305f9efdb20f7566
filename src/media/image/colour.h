#pragma once

#include <vips/vips8>

#include "media/byte_source.h"
#include "media/image/reader.h"
#include "stillframe/media.h"

namespace stillframe {

/// Three bands of 8-bit sRGB, with any transparency over `background`. The picture is not turned.
vips::VImage to_opaque_srgb(const ByteSource& source, const StoredImage& stored, Colour background);

}  // namespace stillframe
