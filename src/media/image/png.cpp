// Reads PNG. libvips decodes the pixels, and this file parses the colour and Exif chunks that
// libvips ignores.

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"
#include "media/image/bytes.h"
#include "media/image/exif.h"
#include "media/image/icc_profile.h"
#include "media/image/libvips.h"
#include "media/image/reader.h"
#include "media/video/ffmpeg.h"

namespace stillframe {
namespace {

/// Maps a chunk's type to its data.
using PngChunks = std::map<std::string, std::string>;

constexpr int kSignatureBytes = 8;
constexpr int kFramingBytes = 12;  // The length and the type come first, and a CRC last.

/// Calls visit(type, offset, length) for each chunk. Its data begins 8 bytes after the offset.
template <class Visit>
void for_each_png_chunk(const ByteSource& source, const Visit& visit) {
  for (std::int64_t at = kSignatureBytes; at + kFramingBytes <= source.size();) {
    const std::string head = bytes_at(source, at, 8);
    const std::int64_t length = big_endian_number(head.substr(0, 4));
    const std::string type = head.substr(4);
    if (type == "IEND") break;
    visit(type, at, length);
    at += kFramingBytes + length;
  }
}

/// libvips does not check the pixels' CRCs, and with libspng it shows damage as noise.
void check_png_pixels(const ByteSource& source) {
  for_each_png_chunk(source, [&](std::string_view type, std::int64_t at, std::int64_t length) {
    const std::int64_t end = at + 8 + length;
    if (type != "IDAT" || end + 4 > source.size()) return;  // The decoder finds a missing end.
    std::uint32_t crc = UINT32_MAX;
    for (at += 4; at < end; at += kMebibyte) {
      const std::string bytes = bytes_at(source, at, std::min(kMebibyte, end - at));
      crc = av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), crc,
                   reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    }
    if (~crc != big_endian_number(bytes_at(source, end, 4)))
      refuse_damaged_image(source, "its pixels fail their checksum");
  });
}

/// Collects the chunks that we need. It walks the whole file, because some writers put eXIf after
/// the pixels.
PngChunks read_png_chunks(const ByteSource& source) {
  constexpr auto kWanted =
      std::to_array<std::string_view>({"CgBI", "cICP", "sRGB", "gAMA", "cHRM", "eXIf"});
  PngChunks chunks;
  for_each_png_chunk(source, [&](const std::string& type, std::int64_t at, std::int64_t length) {
    if (std::ranges::count(kWanted, type) != 0) {
      chunks.emplace(type, bytes_at(source, at + 8, std::min(length, 64 * kKibibyte)));
    }
  });
  return chunks;
}

class PngReader final : public ImageReader {
 public:
  explicit PngReader(SourceCursor& cursor)
      : source_(cursor.source()), chunks_(read_png_chunks(source_)) {
    if (chunks_.contains("CgBI")) {
      refuse_unsupported_image(cursor.source(), "Apple's CgBI form of PNG");
    }
    image_ = load_with_vips("pngload_source", cursor);
    if (const std::string_view exif = chunk("eXIf"); !exif.empty()) {
      const std::string prefix(exif.starts_with(kExifPrefix) ? "" : kExifPrefix);
      image_ = with_orientation(image_, exif_orientation(prefix + std::string(exif)));
    }
  }

  ImageHeader header() const override { return header_of(image_); }

  // The PNG standard gives colour chunks this priority: cICP, iCCP, sRGB, and last gAMA with cHRM.
  StoredImage decode() override {
    check_png_pixels(source_);
    if (const std::string_view cicp = chunk("cICP"); cicp.size() == 4) {
      const auto field = [&](int index) { return static_cast<std::uint8_t>(cicp[index]); };
      const bool is_full_range = field(3) != 0;
      return {is_full_range ? image_ : in_full_range(image_), Cicp{field(0), field(1)}};
    }
    if (image_.get_typeof(VIPS_META_ICC_NAME) != 0 || chunks_.contains("sRGB")) return {image_};
    const std::string profile = icc_profile_of(stated_space());
    return {profile.empty() ? image_ : with_icc_profile(image_, profile)};
  }

 private:
  std::string_view chunk(const std::string& type) const {
    const auto found = chunks_.find(type);
    return found == chunks_.end() ? std::string_view() : found->second;
  }

  RgbSpace stated_space() const {
    const auto number = [](std::string_view data, std::size_t index) {
      return big_endian_number(data.substr(4 * index, 4)) / 100'000.0;
    };
    RgbSpace space;
    if (const auto gama = chunk("gAMA"); gama.size() == 4 && number(gama, 0) > 0) {
      space.gamma = 1 / number(gama, 0);
    }
    if (const auto chrm = chunk("cHRM"); chrm.size() == 4 * space.chromaticities.size()) {
      for (std::size_t i = 0; i < space.chromaticities.size(); ++i) {
        space.chromaticities[i] = number(chrm, i);
      }
    }
    return space;
  }

  /// Expands limited range (16 is black, 235 is white) to full range. Alpha is always in full
  /// range.
  static vips::VImage in_full_range(const vips::VImage& image) {
    const bool is_16_bit = image.format() == VIPS_FORMAT_USHORT;
    const double unit = is_16_bit ? 256 : 1;
    const double gain = (is_16_bit ? UINT16_MAX : UINT8_MAX) / (219 * unit);
    std::vector<double> gains(image.bands(), gain);
    std::vector<double> offsets(image.bands(), -16 * unit * gain);
    if (image.has_alpha()) {
      gains.back() = 1;
      offsets.back() = 0;
    }
    return image.linear(gains, offsets).rint().cast(image.format());
  }

  const ByteSource& source_;
  PngChunks chunks_;
  vips::VImage image_;
};

}  // namespace

std::unique_ptr<ImageReader> open_png(SourceCursor& cursor) {
  return std::make_unique<PngReader>(cursor);
}

}  // namespace stillframe
