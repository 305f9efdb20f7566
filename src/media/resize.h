#pragma once

#include <span>

#include "media/image.h"

namespace stillframe {

enum class Filter { kBilinear, kBicubic, kLanczos };

/// Resizes with antialiasing, as the image processors of transformers do (Pillow and torchvision).
Image resize(const Image& image, Size size, Filter filter);

/// Resizes to each of `sizes` in turn at the cost of one resize, by composing the filters. It
/// differs from separate calls only in that the intermediate images are not rounded and clamped.
Image resize_through(const Image& image, std::span<const Size> sizes, Filter filter);

}  // namespace stillframe
