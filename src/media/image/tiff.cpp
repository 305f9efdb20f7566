// Reads TIFF. libvips decodes most files, at their full bit depth. But it mistakes YCbCr for RGB,
// and some versions silently fill in missing data. So libtiff first checks every file, and decodes
// the layouts that libvips gets wrong.

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <string>

#include "base/error.h"
#include "media/image/libvips.h"
#include "media/image/reader.h"
#include "media/image/tiff_file.h"

namespace stillframe {
namespace {

/// These are the JPEG 2000 codes of Aperio and of libvips. libtiff has no codec for them, but
/// libvips does.
bool is_jpeg_2000_compression(int compression) {
  return compression >= 33003 && compression <= 33005;
}

class TiffReader final : public ImageReader {
 public:
  explicit TiffReader(SourceCursor& cursor) : cursor_(cursor), file_(cursor) {
    check_supported();
    std::uint16_t sub_pictures = 0;
    toff_t* offsets = nullptr;
    // Sub-images count as pictures, so that the user is warned about a camera's raw file: it is a
    // TIFF whose first image is only a thumbnail.
    TIFFGetField(file_.get(), TIFFTAG_SUBIFD, &sub_pictures, &offsets);
    pictures_ = static_cast<int>(TIFFNumberOfDirectories(file_.get())) + sub_pictures;
  }

  ImageHeader header() const override {
    const auto [width, height] = size();
    // This keeps the product below from overflowing.
    check_pixel_limit(source().name(), {width, height});
    return {upright_size({width, height * rows_per_line()}, orientation()), pictures_};
  }

  StoredImage decode() override {
    file_.check_complete();
    const vips::VImage pixels = needs_libtiff() ? decode_with_libtiff() : decode_with_vips();
    return {rows_per_line() == 1 ? pixels : pixels.zoom(1, rows_per_line())};
  }

 private:
  const ByteSource& source() const { return cursor_.source(); }
  int bits() const { return file_.field(TIFFTAG_BITSPERSAMPLE); }
  int compression() const { return file_.field(TIFFTAG_COMPRESSION); }
  int photometric() const { return file_.field(TIFFTAG_PHOTOMETRIC); }
  int orientation() const { return file_.field(TIFFTAG_ORIENTATION); }

  Size size() const {
    const auto side = [&](std::uint32_t tag) {
      return static_cast<int>(std::min<std::int64_t>(file_.field<std::uint32_t>(tag), INT32_MAX));
    };
    return {side(TIFFTAG_IMAGEWIDTH), side(TIFFTAG_IMAGELENGTH)};
  }

  /// The vertical stretch that makes pixels square: 2 for a standard-resolution fax, whose lines
  /// are twice as tall as its pixels are wide, and otherwise 1.
  int rows_per_line() const {
    const double across = file_.field<float>(TIFFTAG_XRESOLUTION);
    const double down = file_.field<float>(TIFFTAG_YRESOLUTION);
    return bits() == 1 && across > 1.8 * down && across < 2.2 * down ? 2 : 1;
  }

  [[noreturn]] void refuse(const std::string& feature) const {
    refuse_unsupported_image(source(), "a TIFF with " + feature);
  }

  void check_supported() const {
    if (TIFFIsCODECConfigured(compression()) == 0 && !is_jpeg_2000_compression(compression())) {
      const TIFFCodec* codec = TIFFFindCODEC(compression());
      refuse(codec != nullptr ? fmt::format("{} compression", codec->name)
                              : fmt::format("the compression {}", compression()));
    }
    check_photometric();
    if (photometric() == PHOTOMETRIC_LOGLUV || photometric() == PHOTOMETRIC_LOGL) return;
    const int format = file_.field(TIFFTAG_SAMPLEFORMAT);
    const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    // Floating-point RGB is linear light, with white at 1.
    const bool is_float_rgb = format == SAMPLEFORMAT_IEEEFP && photometric() == PHOTOMETRIC_RGB;
    if (!is_float_rgb && (!is_unsigned || bits() >= 32)) {
      fail("{}: its samples are measurements, with no black or white; convert it to 8 or 16 bits",
           source().name());
    }
    if (is_float_rgb ? bits() != 32 : !std::has_single_bit(static_cast<unsigned>(bits()))) {
      refuse(fmt::format("{}-bit {}", bits(), is_float_rgb ? "floats" : "samples"));
    }
  }

  void check_photometric() const {
    switch (photometric()) {
      case PHOTOMETRIC_MINISWHITE:
      case PHOTOMETRIC_MINISBLACK:
      case PHOTOMETRIC_RGB:
      case PHOTOMETRIC_PALETTE:
      case PHOTOMETRIC_YCBCR:
      case PHOTOMETRIC_CIELAB:
      case PHOTOMETRIC_LOGL:
      case PHOTOMETRIC_LOGLUV:
        return;
      case PHOTOMETRIC_SEPARATED:
        if (file_.field(TIFFTAG_INKSET) != INKSET_CMYK) refuse("inks other than CMYK");
        return;
      case PHOTOMETRIC_CFA:
        refuse("a sensor's raw data");
      default:
        refuse(fmt::format("the photometric interpretation {}", photometric()));
    }
  }

  bool needs_libtiff() const {
    const bool is_planar = file_.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    if (is_jpeg_2000_compression(compression())) return false;
    if (compression() == COMPRESSION_OJPEG || photometric() == PHOTOMETRIC_LOGL) return true;
    if (photometric() == PHOTOMETRIC_YCBCR) return is_planar || compression() != COMPRESSION_JPEG;
    // libvips reads separate planes only from strips, not tiles, and only for RGB, CMYK or a single
    // channel.
    const bool is_plain =
        photometric() == PHOTOMETRIC_RGB || photometric() == PHOTOMETRIC_SEPARATED;
    const bool is_one_plane = file_.field(TIFFTAG_SAMPLESPERPIXEL) == 1 && bits() >= 8;
    return is_planar && (TIFFIsTiled(file_.get()) != 0 || !(is_plain || is_one_plane));
  }

  /// The number of extra channels that the file marks as not being alpha, such as infrared or a
  /// saved selection.
  int non_alpha_extra_bands() const {
    std::uint16_t count = 0;
    std::uint16_t* kinds = nullptr;
    TIFFGetField(file_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return count > 0 && kinds[0] == EXTRASAMPLE_UNSPECIFIED ? count : 0;
  }

  /// libtiff has already checked the file, so a failure here means a layout that libvips does not
  /// support.
  vips::VImage decode_with_vips() const try {
    vips::VImage pixels = load_with_vips("tiffload_source", cursor_);
    if (pixels.interpretation() == VIPS_INTERPRETATION_MULTIBAND) refuse("too few colour channels");
    pixels.crop(0, 0, 1, 1).copy_memory();  // Asking for one pixel decodes them all.
    if (non_alpha_extra_bands() == 0) return pixels;
    return pixels.extract_band(
        0, vips::VImage::option()->set("n", pixels.bands() - non_alpha_extra_bands()));
  } catch (const vips::VError&) {
    refuse(fmt::format("this layout ({})", take_vips_error()));
  }

  vips::VImage decode_with_libtiff() const {
    // libtiff's packed pixels are then RGBA in memory.
    static_assert(std::endian::native == std::endian::little);
    vips::VImage pixels =
        allocate_vips_image(size(), 4, VIPS_FORMAT_UCHAR, VIPS_INTERPRETATION_sRGB);
    std::array<char, 1024> cause{};
    TIFFRGBAImage image{};
    if (TIFFRGBAImageBegin(&image, file_.get(), /*stop=*/1, cause.data()) == 0) {
      refuse(fmt::format("this layout ({})", cause.data()));
    }
    // This keeps libtiff from applying the orientation, since it can mirror but not rotate.
    image.req_orientation = image.orientation;
    auto* raster = reinterpret_cast<std::uint32_t*>(row_of(pixels, 0));
    const bool is_read = TIFFRGBAImageGet(&image, raster, image.width, image.height) != 0;
    TIFFRGBAImageEnd(&image);
    if (!is_read) refuse("this layout");

    pixels = image.alpha != 0 && non_alpha_extra_bands() == 0
                 ? unpremultiplied(pixels)
                 : pixels.extract_band(0, vips::VImage::option()->set("n", 3));
    std::uint32_t bytes = 0;
    char* profile = nullptr;
    if (TIFFGetField(file_.get(), TIFFTAG_ICCPROFILE, &bytes, &profile) != 0) {
      pixels = with_icc_profile(pixels, {profile, bytes});
    }
    return with_orientation(pixels, orientation());
  }

  SourceCursor& cursor_;
  TiffFile file_;
  int pictures_ = 1;
};

}  // namespace

std::unique_ptr<ImageReader> open_tiff(SourceCursor& cursor) {
  return std::make_unique<TiffReader>(cursor);
}

}  // namespace stillframe
