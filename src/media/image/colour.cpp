#include "media/image/colour.h"

#include <string_view>
#include <vector>

#include "media/image/cicp.h"
#include "media/image/libvips.h"

namespace stillframe {
namespace {

using vips::VImage;

int colour_bands_of(const VImage& image) {
  if (image.interpretation() == VIPS_INTERPRETATION_CMYK) return 4;
  return image.interpretation() == VIPS_INTERPRETATION_B_W ||
                 image.interpretation() == VIPS_INTERPRETATION_GREY16
             ? 1
             : 3;
}

/// The colour space of the image's ICC profile: "RGB ", "GRAY" or "CMYK". Empty if it has no
/// profile.
std::string_view icc_colour_space(const VImage& image) {
  constexpr std::size_t kOffset = 16;  // The position of that field in the profile's header.
  const std::string_view profile = embedded_icc_profile(image);
  return profile.size() >= kOffset + 4 ? profile.substr(kOffset, 4) : std::string_view();
}

VImage through_icc_profile(const VImage& device, const char* assumed_if_broken) {
  return device.icc_transform("srgb", VImage::option()
                                          ->set("embedded", true)
                                          ->set("input_profile", assumed_if_broken)
                                          ->set("depth", 8));
}

/// Converts to sRGB by the embedded ICC profile, if any. `colours` must have no alpha channel.
VImage icc_to_srgb(const VImage& colours) {
  const VipsInterpretation kind = colours.interpretation();
  if (kind == VIPS_INTERPRETATION_CMYK) return through_icc_profile(colours, "cmyk");
  if (kind == VIPS_INTERPRETATION_LAB || kind == VIPS_INTERPRETATION_LABS) {
    // Lab in a file has the D50 white point, as in ICC. libvips' own conversion assumes D65, so we
    // go through ICC.
    VImage lab = colours.colourspace(VIPS_INTERPRETATION_LAB).copy();
    lab.remove(VIPS_META_ICC_NAME);
    return lab.icc_export(VImage::option()->set("output_profile", "srgb"));
  }
  const std::string_view space = icc_colour_space(colours);
  if (space == "GRAY" && colours.bands() == 1) {
    try {
      return through_icc_profile(colours, "srgb");
    } catch (const vips::VError&) {
      // The profile is broken, and libvips has no grey profile to fall back on, so it is ignored.
      vips_error_clear();
    }
  }
  if (space != "RGB " || kind == VIPS_INTERPRETATION_XYZ) {
    return colours.colourspace(VIPS_INTERPRETATION_sRGB);
  }
  // The profile applies to the stored samples, so they keep their full bit depth until it is
  // applied.
  const VImage samples = kind == VIPS_INTERPRETATION_scRGB
                             ? (colours * UINT16_MAX).rint().cast(VIPS_FORMAT_USHORT)
                             : colours;
  const bool is_16_bit = samples.format() == VIPS_FORMAT_USHORT;
  const VImage rgb = samples.bands() == 1 ? samples.bandjoin(samples).bandjoin(samples) : samples;
  return through_icc_profile(
      rgb.copy(VImage::option()->set(
          "interpretation", is_16_bit ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB)),
      "srgb");
}

/// Scales an alpha channel to the range from 0 to 1.
VImage opacity_of(const VImage& alpha) {
  if (vips_band_format_isfloat(alpha.format()) != 0) {
    return (alpha * UINT16_MAX).cast(VIPS_FORMAT_USHORT) / UINT16_MAX;  // The cast clips it.
  }
  if (alpha.format() == VIPS_FORMAT_UCHAR) return alpha / UINT8_MAX;
  // In a Lab image libvips labels every channel as signed, but 16-bit alpha is unsigned.
  return alpha.copy(VImage::option()->set("format", VIPS_FORMAT_USHORT)) / UINT16_MAX;
}

}  // namespace

VImage to_opaque_srgb(const ByteSource& source, const StoredImage& stored, Colour background) {
  const VImage pixels =
      stored.pixels.coding() == VIPS_CODING_LABQ ? stored.pixels.LabQ2Lab() : stored.pixels;
  const int bands = colour_bands_of(pixels);
  const VImage colours = pixels.extract_band(0, VImage::option()->set("n", bands));
  VImage srgb = icc_to_srgb(stored.cicp ? resolve_cicp(source, colours, *stored.cicp) : colours);
  if (pixels.bands() == bands) return srgb;

  const VImage opacity = opacity_of(pixels[bands]);
  const std::vector<double> behind(background.begin(), background.end());
  return ((srgb - behind) * opacity + behind).rint().cast(VIPS_FORMAT_UCHAR);
}

}  // namespace stillframe
