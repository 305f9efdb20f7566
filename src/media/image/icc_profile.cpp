#include "media/image/icc_profile.h"

#define CMS_NO_REGISTER_KEYWORD
#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace stillframe {

std::string icc_profile_of(const RgbSpace& space) {
  // Encoders write the sRGB curve as gamma 2.2 and the BT.709 curve as 1.96, and players show both
  // as sRGB. The tolerance also admits the primaries of standard-definition TV, which the video
  // path does not convert either.
  const bool has_srgb_curve = !space.gamma || (*space.gamma > 1.9 && *space.gamma < 2.3);
  const auto is_near = [](double a, double b) { return std::abs(a - b) < 0.015; };
  const Chromaticities& xy = space.chromaticities;
  if (has_srgb_curve && std::ranges::equal(xy, kSrgbChromaticities, is_near)) return {};

  // This is lcms2's parametric curve for IEC 61966-2-1 (sRGB).
  constexpr int kSrgbCurveType = 4;
  constexpr std::array kSrgbCurve{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> curve(
      has_srgb_curve ? cmsBuildParametricToneCurve(nullptr, kSrgbCurveType, kSrgbCurve.data())
                     : cmsBuildGamma(nullptr, *space.gamma),
      cmsFreeToneCurve);
  const std::array curves{curve.get(), curve.get(), curve.get()};
  const cmsCIExyY white{xy[0], xy[1], 1};
  const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
  const std::unique_ptr<void, decltype(&cmsCloseProfile)> profile(
      curve && white.y > 0 ? cmsCreateRGBProfile(&white, &primaries, curves.data()) : nullptr,
      cmsCloseProfile);
  cmsUInt32Number size = 0;
  if (!profile || !cmsSaveProfileToMem(profile.get(), nullptr, &size)) return {};
  std::string bytes(size, '\0');
  cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
  return bytes;
}

}  // namespace stillframe
