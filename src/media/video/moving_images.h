#pragma once

// Videos that start as an image file does, and that libvips takes for their first picture.

#include "media/byte_source.h"

namespace stillframe {

bool is_animated_png(const ByteSource& png);

/// Whether it goes on with more JPEG files of one size, as a camera's raw stream does. A photo may
/// also be followed by others, but those are smaller, or just one for the second eye.
bool is_motion_jpeg(const ByteSource& jpeg);

}  // namespace stillframe
