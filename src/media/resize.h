#pragma once

#include <span>

#include "media/image.h"

namespace stillframe {

enum class Filter { kBilinear, kBicubic, kLanczos };

/// Antialiased resizing, as in the image processors that models are trained with.
Image resize(const Image& image, Size size, Filter filter);

/// Resizes to each size in turn at the cost of one resize, by multiplying the filters together.
/// It differs from separate calls only in not rounding and clamping the pictures in between.
Image resize_through(const Image& image, std::span<const Size> sizes, Filter filter);

}  // namespace stillframe
