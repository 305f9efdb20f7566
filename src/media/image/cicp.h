#pragma once

#include <vips/vips8>

#include "media/byte_source.h"
#include "media/image/reader.h"

namespace stillframe {

/// Takes grey or RGB of 8 or 16 bits, in the colour that `cicp` states. Gives it in sRGB, or with
/// an ICC profile that says the same. HDR comes out as it does in a video.
vips::VImage resolve_cicp(const ByteSource& source, const vips::VImage& colours, Cicp cicp);

}  // namespace stillframe
