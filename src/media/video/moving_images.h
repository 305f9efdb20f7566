#pragma once

// Detects videos that have an image's signature, of which an image decoder would see only the first
// frame.

#include "media/byte_source.h"

namespace stillframe {

bool is_animated_png(const ByteSource& png);

/// Whether more JPEGs of the same size follow, as in a camera's raw MJPEG stream. A photo may also
/// have JPEGs appended, but those are smaller, or there is just one, for the second eye.
bool is_motion_jpeg(const ByteSource& jpeg);

}  // namespace stillframe
