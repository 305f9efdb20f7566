#include "media/image/png_stamp.h"

extern "C" {
#include <libavutil/crc.h>
}

#include <cstdint>

#include "base/digest.h"

namespace stillframe {
namespace {

constexpr std::string_view kPngEnd("\0\0\0\0IEND\xae\x42\x60\x82", 12);

std::string big_endian_bytes(std::uint32_t number) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<char>(number >> shift));
  return bytes;
}

/// The digest chunk and the IEND chunk that follow `body`. Their size is always the same.
std::string stamped_ending(std::string_view body, std::string_view name) {
  const std::string text =
      std::string("Stillframe") + '\0' + Hasher().add_text(name).add_text(body).finish().hex();
  const std::string chunk = "tEXt" + text;
  const std::uint32_t crc =
      ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), UINT32_MAX,
              reinterpret_cast<const std::uint8_t*>(chunk.data()), chunk.size());
  return big_endian_bytes(text.size()) + chunk + big_endian_bytes(crc) + std::string(kPngEnd);
}

}  // namespace

std::string stamp_png(std::string_view png, std::string_view name) {
  png.remove_suffix(kPngEnd.size());
  return std::string(png) + stamped_ending(png, name);
}

bool has_valid_stamp(std::string_view png, std::string_view name) {
  const std::size_t ending = stamped_ending("", "").size();
  return png.size() > ending &&
         png.ends_with(stamped_ending(png.substr(0, png.size() - ending), name));
}

}  // namespace stillframe
