// Reads JPEG with libjpeg directly. libjpeg conceals damage and only warns about it, and libvips
// can only ignore all warnings or fail on all, although some are harmless.

#include <cstdio>  // jpeglib.h needs FILE.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/numbers.h"
#include "media/image/exif.h"
#include "media/image/jpeg_scan_data.h"
#include "media/image/libvips.h"
#include "media/image/reader.h"

namespace stillframe {
namespace {

/// If this libjpeg error means an unsupported kind of JPEG and not damage, returns the name of that
/// kind.
std::optional<std::string> unsupported_jpeg_kind(const jpeg_error_mgr& error) {
  const int detail = error.msg_parm.i[0];
  switch (error.msg_code) {
    case JERR_BAD_PRECISION:
      return fmt::format("a JPEG with {}-bit samples", detail);
    case JERR_SOF_UNSUPPORTED:  // `detail` is the start-of-frame marker.
      return detail == 0xc3 || detail == 0xcb ? "a lossless JPEG" : "a hierarchical JPEG";
    case JERR_UNKNOWN_MARKER:
      if (detail == 0xf7 || detail == 0xf8) return "JPEG-LS";
      if (detail == 0xde) return "a hierarchical JPEG";
      return std::nullopt;
    case JERR_EMPTY_IMAGE:
      return "a JPEG whose header states no size";
    case JERR_IMAGE_TOO_BIG:
      return fmt::format("a JPEG with a side of over {} pixels", detail);
    case JERR_FRACT_SAMPLE_NOTIMPL:
      return "a JPEG with fractional subsampling";
    default:
      return std::nullopt;
  }
}

class JpegReader final : public ImageReader {
 public:
  explicit JpegReader(SourceCursor& cursor) : cursor_(cursor) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr jpeg) { owner(jpeg).abort_call(); };
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      if (level < 0) owner(jpeg).handle_warning();
    };
    input_.init_source = input_.term_source = [](j_decompress_ptr) {};
    input_.fill_input_buffer = [](j_decompress_ptr jpeg) { return owner(jpeg).fill_buffer(); };
    input_.skip_input_data = [](j_decompress_ptr jpeg, long bytes) { owner(jpeg).skip(bytes); };
    input_.resync_to_restart = jpeg_resync_to_restart;
    call([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.src = &input_;
      jpeg_save_markers(&jpeg_, kExifMarker, UINT16_MAX);
      jpeg_save_markers(&jpeg_, kIccMarker, UINT16_MAX);
      jpeg_read_header(&jpeg_, /*require_image=*/TRUE);
      if (jpeg_.data_precision != 8) ERREXIT1(&jpeg_, JERR_BAD_PRECISION, jpeg_.data_precision);
    });
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      refuse_unsupported_image(source(),
                               fmt::format("a JPEG of {} channels", jpeg_.num_components));
    }
    orientation_ = read_orientation();
  }

  ImageHeader header() const override { return {upright_size(size(), orientation_)}; }

  StoredImage decode() override {
    const std::string profile = read_icc_profile();
    const bool is_cmyk = jpeg_.out_color_space == JCS_CMYK;
    const VipsInterpretation interpretation = is_cmyk ? VIPS_INTERPRETATION_CMYK
                                              : jpeg_.num_components == 1
                                                  ? VIPS_INTERPRETATION_B_W
                                                  : VIPS_INTERPRETATION_sRGB;
    vips::VImage pixels =
        allocate_vips_image(size(), jpeg_.num_components, VIPS_FORMAT_UCHAR, interpretation);
    const std::int64_t scan_start = position();
    call([&] {
      jpeg_start_decompress(&jpeg_);
      while (jpeg_.output_scanline < jpeg_.output_height) {
        JSAMPROW row = row_of(pixels, jpeg_.output_scanline);
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
    });
    check_complete(scan_start);
    if (is_cmyk) pixels = pixels.invert();  // CMYK JPEGs follow Photoshop, where 0 is full ink.
    if (!profile.empty()) pixels = with_icc_profile(pixels, profile);
    return {with_orientation(pixels, orientation_)};
  }

 private:
  static constexpr int kExifMarker = JPEG_APP0 + 1;
  static constexpr int kIccMarker = JPEG_APP0 + 2;

  struct Decompressor : jpeg_decompress_struct {
    ~Decompressor() { jpeg_destroy_decompress(this); }
  };

  struct ByteRange {
    std::int64_t start = 0;
    std::int64_t bytes = 0;
  };

  static JpegReader& owner(auto* jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  const ByteSource& source() const { return cursor_.source(); }
  Size size() const {
    return {static_cast<int>(jpeg_.image_width), static_cast<int>(jpeg_.image_height)};
  }

  /// The file offset of the next byte that libjpeg will consume.
  std::int64_t position() const { return cursor_.seek(0, SEEK_CUR) - input_.bytes_in_buffer; }

  /// Runs `steps`, and returns false if libjpeg fails. libjpeg reports errors by `longjmp`, so
  /// `steps` must not hold any object with a destructor.
  bool try_call(const auto& steps) {
    if (setjmp(on_error_) != 0) return false;
    steps();
    return true;
  }

  [[noreturn]] void abort_call() { std::longjmp(on_error_, 1); }

  void call(const auto& steps) {
    if (try_call(steps)) return;
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (reached_end_of_file_) refuse_as_cut_off();
    if (const auto kind = unsupported_jpeg_kind(errors_)) refuse_unsupported_image(source(), *kind);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    refuse_damaged_image(source(), message.data());
  }

  [[noreturn]] void refuse_as_cut_off() const {
    refuse_damaged_image(source(), "the file ends before the picture does");
  }

  void handle_warning() {
    switch (errors_.msg_code) {
      case JWRN_ADOBE_XFORM:
      case JWRN_BOGUS_ICC:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:
        return;  // These warnings concern fields that do not affect the pixels.
      case JWRN_EXTRANEOUS_DATA:
        if (const std::int64_t bytes = errors_.msg_parm.i[0];
            jpeg_.input_scan_number > 0 && bytes > longest_leftover_.bytes) {
          longest_leftover_ = {std::max<std::int64_t>(position() - bytes, 0), bytes};
        }
        return;
      default:
        abort_call();
    }
  }

  /// At the end of the file this supplies an end-of-image marker. libjpeg then warns only if a
  /// block's data is missing.
  boolean fill_buffer() {
    std::int64_t count = cursor_.read(buffer_.data(), std::ssize(buffer_));
    if (count == 0) {
      reached_end_of_file_ = true;
      buffer_[0] = 0xff;
      buffer_[1] = JPEG_EOI;
      count = 2;
    }
    input_.next_input_byte = buffer_.data();
    input_.bytes_in_buffer = count;
    return TRUE;
  }

  void skip(std::int64_t bytes) {
    const auto buffered = std::clamp<std::int64_t>(bytes, 0, input_.bytes_in_buffer);
    input_.next_input_byte += buffered;
    input_.bytes_in_buffer -= buffered;
    if (bytes > buffered) cursor_.seek(bytes - buffered, SEEK_CUR);
  }

  /// Checks for the kinds of damage that libjpeg does not report.
  void check_complete(std::int64_t scan_start) {
    // The arithmetic decoder reads missing data as zeros without a warning, so only the end marker
    // proves that such a file is complete.
    if (reached_end_of_file_ && (jpeg_.arith_code || !has_every_scan())) refuse_as_cut_off();
    // A long run of zeros is damage, unless it is valid data or padding before a restart marker.
    if (!may_code_as_zeros() && longest_leftover_.bytes < kMinZeroRun &&
        has_zero_run(source(), scan_start, position() - scan_start)) {
      refuse_damaged_image(source(), "part of the picture's data is all zeros");
    }
    // This reads up to the end marker. An error here is ignored, since the picture is already
    // complete.
    try_call([&] { jpeg_finish_decompress(&jpeg_); });
    const auto [start, bytes] = longest_leftover_;
    if (looks_entropy_coded(source(), start, bytes)) {
      refuse_damaged_image(source(), fmt::format("{} bytes of the picture are left over", bytes));
    }
  }

  /// Whether a long run of zero bytes can be valid data. Zeros decode as the Huffman table's first
  /// symbol, repeated. In a baseline scan that is a flat area if the symbol is end-of-block, and
  /// otherwise a pattern that no real picture has.
  bool may_code_as_zeros() const {
    constexpr int kEndOfBlock = 0;
    if (jpeg_.progressive_mode || jpeg_.arith_code || jpeg_.input_scan_number > 1) return true;
    return jpeg_.ac_huff_tbl_ptrs[jpeg_.cur_comp_info[0]->ac_tbl_no]->huffval[0] == kEndOfBlock;
  }

  /// Whether all scans were read. A file that is truncated between two scans decodes without a
  /// warning, but blurred or without colour.
  bool has_every_scan() const {
    for (int channel = 0; channel < jpeg_.num_components; ++channel) {
      // A channel's first scan sets its table.
      if (jpeg_.comp_info[channel].quant_table == nullptr) return false;
      const auto is_exact = [](int missing_bits) { return missing_bits == 0; };
      if (jpeg_.progressive_mode && !std::ranges::all_of(jpeg_.coef_bits[channel], is_exact)) {
        return false;
      }
    }
    return true;
  }

  int read_orientation() const {
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (marker->marker == kExifMarker && data.starts_with(kExifPrefix)) {
        return exif_orientation(data);
      }
    }
    return 1;
  }

  std::string read_icc_profile() {
    JOCTET* data = nullptr;
    unsigned bytes = 0;
    call([&] { jpeg_read_icc_profile(&jpeg_, &data, &bytes); });
    const std::unique_ptr<JOCTET, decltype(&std::free)> owned(data, std::free);
    return {data, data + bytes};
  }

  SourceCursor& cursor_;
  jpeg_error_mgr errors_{};
  jpeg_source_mgr input_{};
  Decompressor jpeg_{};
  std::jmp_buf on_error_{};
  std::array<JOCTET, 16 * kKibibyte> buffer_{};
  int orientation_ = 1;
  bool reached_end_of_file_ = false;
  // The longest run of unused bytes between a scan and the next marker.
  ByteRange longest_leftover_;
};

}  // namespace

std::unique_ptr<ImageReader> open_jpeg(SourceCursor& cursor) {
  return std::make_unique<JpegReader>(cursor);
}

}  // namespace stillframe
