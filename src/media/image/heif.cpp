// Reads HEIC and AVIF. libheif is called directly, because libvips drops the colour description
// (`nclx`) and the premultiplied-alpha flag, and reports an unsupported feature as damage.

#include <libheif/heif.h>

#include <bit>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "media/image/bytes.h"
#include "media/image/codec_colour.h"
#include "media/image/heif_properties.h"
#include "media/image/libvips.h"
#include "media/image/reader.h"

namespace stillframe {
namespace {

struct HeifFree {
  void operator()(heif_context* context) const noexcept { heif_context_free(context); }
  void operator()(heif_image_handle* handle) const noexcept { heif_image_handle_release(handle); }
  void operator()(heif_image* image) const noexcept { heif_image_release(image); }
  void operator()(heif_color_profile_nclx* nclx) const noexcept {
    heif_nclx_color_profile_free(nclx);
  }
};

template <class Handle>
using Heif = std::unique_ptr<Handle, HeifFree>;

/// Whether libheif can convert from this YCbCr matrix. For any other it silently uses a wrong one.
bool is_supported_matrix(const heif_color_profile_nclx& nclx, int bits) {
  switch (nclx.matrix_coefficients) {
    case heif_matrix_coefficients_RGB_GBR:
      return nclx.full_range_flag != 0;
    case heif_matrix_coefficients_YCgCo:
      return nclx.full_range_flag != 0 && bits == 8;
    case heif_matrix_coefficients_chromaticity_derived_non_constant_luminance:
      return true;
    default:
      return nclx.matrix_coefficients <=
             heif_matrix_coefficients_ITU_R_BT_2020_2_non_constant_luminance;
  }
}

class HeifReader final : public ImageReader {
 public:
  explicit HeifReader(const ByteSource& source)
      : source_(source), file_(bytes_at(source, 0, source.size())) {
    static std::once_flag once;
    std::call_once(once, [] { heif_init(nullptr); });
    list_heif_sizes_first(file_);
    context_.reset(heif_context_alloc());
    check(heif_context_read_from_memory_without_copy(context_.get(), file_.data(), file_.size(),
                                                     nullptr));
    heif_image_handle* handle = nullptr;
    check(heif_context_get_primary_image_handle(context_.get(), &handle));
    handle_.reset(handle);
    // The limit applies to the size before cropping (`ispe`), since all of that is decoded.
    check_pixel_limit(source.name(), {heif_image_handle_get_ispe_width(handle),
                                      heif_image_handle_get_ispe_height(handle)});
    if (size().width < 1 || size().height < 1) refuse_damaged_image(source, "it states no size");
  }

  ImageHeader header() const override {
    return {size(), heif_context_get_number_of_top_level_images(context_.get())};
  }

  // libheif applies the file's crop, rotation and mirroring. An Exif orientation only repeats them,
  // so it is ignored.
  StoredImage decode() override {
    std::optional<Cicp> cicp = read_cicp();
    vips::VImage pixels = decode_pixels();
    if (pixels.has_alpha() && heif_image_handle_is_premultiplied_alpha(handle_.get()) != 0) {
      pixels = unpremultiplied(pixels);
    }
    if (std::string profile(heif_image_handle_get_raw_color_profile_size(handle_.get()), '\0');
        !profile.empty()) {
      check(heif_image_handle_get_raw_color_profile(handle_.get(), profile.data()));
      pixels = with_icc_profile(pixels, profile);
      // When a file has both, the ICC profile describes the colours, unless `nclx` signals HDR,
      // which a profile cannot express.
      const bool is_hdr =
          cicp && (cicp->transfer == heif_transfer_characteristic_ITU_R_BT_2100_0_PQ ||
                   cicp->transfer == heif_transfer_characteristic_ITU_R_BT_2100_0_HLG);
      if (!is_hdr) cicp.reset();
    }
    return {pixels, cicp};
  }

 private:
  Size size() const {
    return {heif_image_handle_get_width(handle_.get()),
            heif_image_handle_get_height(handle_.get())};
  }

  int bits() const { return heif_image_handle_get_luma_bits_per_pixel(handle_.get()); }

  void check(const heif_error& error) const {
    if (error.code == heif_error_Ok) return;
    const std::string_view message = error.message;
    const std::string_view cause = message.substr(0, message.find('\n'));
    // libheif reports the primary item as missing when it does not know the item's codec.
    if (error.subcode == heif_suberror_Nonexisting_item_referenced && !handle_) {
      refuse_unsupported_image(source_, "a HEIF file with no picture in HEVC or AV1");
    }
    if (error.code == heif_error_Unsupported_feature ||
        error.code == heif_error_Unsupported_filetype ||
        error.subcode == heif_suberror_Security_limit_exceeded) {
      refuse_unsupported_image(source_, fmt::format("this kind of HEIF file ({})", cause));
    }
    refuse_damaged_image(source_, cause);
  }

  std::optional<Cicp> read_cicp() {
    heif_color_profile_nclx* found = nullptr;
    const heif_error error = heif_image_handle_get_nclx_color_profile(handle_.get(), &found);
    if (error.code == heif_error_Color_profile_does_not_exist) return heif_codec_colour(file_);
    if (error.code != heif_error_Ok) {
      refuse_unsupported_image(source_, "a HEIF file with an unknown colour code (nclx)");
    }
    const Heif<heif_color_profile_nclx> nclx(found);
    if (!is_supported_matrix(*nclx, bits())) {
      refuse_unsupported_image(
          source_, fmt::format("a HEIF file with the colour matrix {} of H.273 in {} range",
                               static_cast<int>(nclx->matrix_coefficients),
                               nclx->full_range_flag != 0 ? "full" : "limited"));
    }
    return Cicp{nclx->color_primaries, nclx->transfer_characteristics};
  }

  vips::VImage decode_pixels() const {
    static_assert(std::endian::native == std::endian::little);
    const bool has_alpha = heif_image_handle_has_alpha_channel(handle_.get()) != 0;
    const bool is_16_bit = bits() > 8;
    const heif_chroma layout =
        is_16_bit
            ? (has_alpha ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RRGGBB_LE)
            : (has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB);
    heif_image* decoded = nullptr;
    check(heif_decode_image(handle_.get(), &decoded, heif_colorspace_RGB, layout, nullptr));
    const Heif<heif_image> image(decoded);

    constexpr heif_channel kChannel = heif_channel_interleaved;
    if (Size{heif_image_get_width(decoded, kChannel), heif_image_get_height(decoded, kChannel)} !=
        size()) {
      refuse_damaged_image(source_, "the picture is not of the size that its header states");
    }
    vips::VImage pixels = allocate_vips_image(
        size(), has_alpha ? 4 : 3, is_16_bit ? VIPS_FORMAT_USHORT : VIPS_FORMAT_UCHAR,
        is_16_bit ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB);
    int stride = 0;
    const std::uint8_t* row = heif_image_get_plane_readonly(decoded, kChannel, &stride);
    for (int y = 0; y < pixels.height(); ++y, row += stride) {
      std::memcpy(row_of(pixels, y), row, VIPS_IMAGE_SIZEOF_LINE(pixels.get_image()));
    }
    if (!is_16_bit) return pixels;
    const double white = (1 << heif_image_get_bits_per_pixel_range(decoded, kChannel)) - 1;
    return (pixels * (UINT16_MAX / white)).rint().cast(VIPS_FORMAT_USHORT);
  }

  const ByteSource& source_;
  std::string file_;
  Heif<heif_context> context_;
  Heif<heif_image_handle> handle_;
};

}  // namespace

std::unique_ptr<ImageReader> open_heif(SourceCursor& cursor) {
  return std::make_unique<HeifReader>(cursor.source());
}

}  // namespace stillframe
