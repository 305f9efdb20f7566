#pragma once

// Builds ICC profiles for files that describe their colour space in another way, so that one code
// path converts them all.

#include <array>
#include <optional>
#include <string>

namespace stillframe {

/// The CIE x and y of white, red, green and blue, in that order.
using Chromaticities = std::array<double, 8>;

inline constexpr Chromaticities kSrgbChromaticities{0.3127, 0.329, 0.64, 0.33,
                                                    0.3,    0.6,   0.15, 0.06};

struct RgbSpace {
  Chromaticities chromaticities = kSrgbChromaticities;
  /// Linear light is the sample raised to this power. If unset, the sRGB curve applies.
  std::optional<double> gamma{};
};

/// The profile's bytes. Empty if the space is close enough to sRGB to need no conversion, or is
/// invalid.
std::string icc_profile_of(const RgbSpace& space);

}  // namespace stillframe
