#pragma once

#include <optional>

#include "media/image.h"

namespace stillframe {

/// If the camera has shaken by a few pixels since `reference`, the frame moved back into place.
/// That is taken to be so if the best shift of the whole picture, to a quarter of a pixel, leaves
/// clearly fewer patches that differ by more than `threshold`, all over the picture.
std::optional<Image> undo_shake(const Image& frame, const Image& reference, int patch_size,
                                double threshold);

}  // namespace stillframe
