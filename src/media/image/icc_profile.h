#pragma once

// ICC profiles for colour that a file states in some other way.

#include <array>
#include <optional>
#include <string>

namespace stillframe {

/// CIE x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;

inline constexpr Chromaticities kSrgbChromaticities{0.3127, 0.329, 0.64, 0.33,
                                                    0.3,    0.6,   0.15, 0.06};

struct RgbSpace {
  Chromaticities chromaticities = kSrgbChromaticities;
  /// Light is a sample to this power. Without one, the curve is sRGB's.
  std::optional<double> gamma{};
};

/// Empty if the space is near enough to sRGB to be left alone, or its numbers make no sense.
std::string icc_profile_of(const RgbSpace& space);

}  // namespace stillframe
