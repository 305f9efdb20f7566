#pragma once

#include <vips/vips8>

#include "media/byte_source.h"
#include "media/image/reader.h"

namespace stillframe {

/// Interprets 8- or 16-bit grey or RGB `colours` by their CICP code points. Returns either sRGB
/// pixels, or the same pixels with an equivalent ICC profile attached. HDR is tone-mapped as it is
/// in a video.
vips::VImage resolve_cicp(const ByteSource& source, const vips::VImage& colours, Cicp cicp);

}  // namespace stillframe
