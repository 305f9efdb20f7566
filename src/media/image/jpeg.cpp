// libjpeg paints over damage and only warns of it. libvips lets either all of its warnings pass or
// none, and some of them are harmless, so libjpeg is called directly.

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

/// The kind of JPEG that libjpeg has no decoder for, if that is what its error means.
std::optional<std::string> unsupported_jpeg_kind(const jpeg_error_mgr& error) {
  const int detail = error.msg_parm.i[0];
  switch (error.msg_code) {
    case JERR_BAD_PRECISION:
      return fmt::format("a JPEG with {}-bit samples", detail);
    case JERR_SOF_UNSUPPORTED:  // The detail is the marker that starts the frame.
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
      if (level < 0) owner(jpeg).judge_warning();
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
    check_whole(scan_start);
    if (is_cmyk) pixels = pixels.invert();  // As Photoshop writes it, 0 is full ink.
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

  /// Of the next byte that libjpeg will take.
  std::int64_t position() const { return cursor_.seek(0, SEEK_CUR) - input_.bytes_in_buffer; }

  /// False if libjpeg fails. It does so with a jump, so `steps` must hold nothing to be destroyed.
  bool try_call(const auto& steps) {
    if (setjmp(on_error_) != 0) return false;
    steps();
    return true;
  }

  [[noreturn]] void abort_call() { std::longjmp(on_error_, 1); }

  void call(const auto& steps) {
    if (try_call(steps)) return;
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (has_run_out_) refuse_as_cut_off();
    if (const auto kind = unsupported_jpeg_kind(errors_)) refuse_unsupported_image(source(), *kind);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    refuse_damaged_image(source(), message.data());
  }

  [[noreturn]] void refuse_as_cut_off() const {
    refuse_damaged_image(source(), "the file ends before the picture does");
  }

  void judge_warning() {
    switch (errors_.msg_code) {
      case JWRN_ADOBE_XFORM:
      case JWRN_BOGUS_ICC:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:
        return;  // These are about fields that the pixels do not depend on.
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

  /// Past the end it gives an end marker. libjpeg warns if a block's data is then missing.
  boolean fill_buffer() {
    std::int64_t count = cursor_.read(buffer_.data(), std::ssize(buffer_));
    if (count == 0) {
      has_run_out_ = true;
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

  /// Looks for the faults that libjpeg passes over.
  void check_whole(std::int64_t scan_start) {
    // Arithmetic decoding takes zeros for missing data, so only the end marker shows it is whole.
    if (has_run_out_ && (jpeg_.arith_code || !has_every_scan())) refuse_as_cut_off();
    // Padding that was skipped before a restart marker is zeros too.
    if (!may_code_as_zeros() && longest_leftover_.bytes < kShortestZeroedStretch &&
        has_zeroed_stretch(source(), scan_start, position() - scan_start)) {
      refuse_damaged_image(source(), "part of the picture's data is all zeros");
    }
    // This reads on to the end marker. What comes in its place is no fault of the picture.
    try_call([&] { jpeg_finish_decompress(&jpeg_); });
    const auto [start, bytes] = longest_leftover_;
    if (looks_entropy_coded(source(), start, bytes)) {
      refuse_damaged_image(source(), fmt::format("{} bytes of the picture are left over", bytes));
    }
  }

  /// Zeros spell a Huffman table's first symbol again and again. In a sequential scan that is a
  /// plain area if the symbol ends a block, and otherwise a pattern that no picture has.
  bool may_code_as_zeros() const {
    constexpr int kEndOfBlock = 0;
    if (jpeg_.progressive_mode || jpeg_.arith_code || jpeg_.input_scan_number > 1) return true;
    return jpeg_.ac_huff_tbl_ptrs[jpeg_.cur_comp_info[0]->ac_tbl_no]->huffval[0] == kEndOfBlock;
  }

  /// A file that is cut between two scans decodes without a warning, blurred or without colour.
  bool has_every_scan() const {
    for (int channel = 0; channel < jpeg_.num_components; ++channel) {
      if (jpeg_.comp_info[channel].quant_table == nullptr) return false;  // Set by its first scan.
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
  bool has_run_out_ = false;
  ByteRange longest_leftover_;  // Of the bytes between the end of a scan and the next marker.
};

}  // namespace

std::unique_ptr<ImageReader> open_jpeg(SourceCursor& cursor) {
  return std::make_unique<JpegReader>(cursor);
}

}  // namespace stillframe
