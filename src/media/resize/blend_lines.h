#pragma once

#include <cstddef>
#include <cstdint>

#include "media/resize/weights.h"

namespace stillframe {

/// Makes each line of `out` a weighted sum of lines of `in`, rounded and clamped.
/// in: [inputs, line_bytes]; out: [outputs, line_bytes].
void blend_lines(const FixedAxisWeights& axis, const std::uint8_t* in, std::ptrdiff_t line_bytes,
                 std::uint8_t* out);

}  // namespace stillframe
