// Parses the Matroska track elements that FFmpeg does not expose, as defined by RFC 9559.

#include <algorithm>
#include <bit>
#include <climits>

#include "media/video/byte_range.h"
#include "media/video/track_header.h"

namespace stillframe {
namespace {

enum ElementId : std::uint32_t {
  kSegment = 0x18538067,
  kTracks = 0x1654AE6B,
  kTrackEntry = 0xAE,
  kTrackType = 0x83,
  kFlagEnabled = 0xB9,
  kCodecId = 0x86,
  kContentEncodings = 0x6D80,
  kContentEncoding = 0x6240,
  kContentEncryption = 0x5035,
  kVideoSettings = 0xE0,
  kPixelWidth = 0xB0,
  kPixelHeight = 0xBA,
  kPixelCropBottom = 0x54AA,
  kPixelCropTop = 0x54BB,
  kPixelCropLeft = 0x54CC,
  kPixelCropRight = 0x54DD,
  kDisplayWidth = 0x54B0,
  kDisplayHeight = 0x54BA,
  kDisplayUnit = 0x54B2,
};

/// Consumes `elements` up to and including the next one with this id, and returns its content.
std::optional<ByteRange> next_element(ByteRange& elements, ElementId wanted) {
  // Ids and sizes are EBML variable-length integers: the position of the first set bit gives the
  // length in bytes. That bit is part of an id, but not of a size.
  const auto length = [&] {
    return std::countl_zero(static_cast<std::uint8_t>(ByteRange(elements).number(1))) + 1;
  };
  while (length() <= 4) {
    const std::uint64_t id = elements.number(length());
    const int bytes = length();
    if (bytes > 8) break;
    const std::uint64_t unknown = (std::uint64_t{1} << 7 * bytes) - 1;
    const std::uint64_t size = elements.number(bytes) & unknown;
    const ByteRange content = elements.take(size == unknown ? UINT64_MAX : size);
    if (id == wanted) return content;
  }
  return std::nullopt;
}

/// The content of the first element with this id. Empty if there is none.
ByteRange find_element(ByteRange elements, ElementId id) {
  return next_element(elements, id).value_or(elements.take(0));
}

int integer_element(ByteRange elements, ElementId id, int otherwise = 0) {
  ByteRange content = find_element(elements, id);
  if (content.empty() || content.size() > 8) return otherwise;
  return static_cast<int>(std::min<std::uint64_t>(content.number(content.size()), INT_MAX));
}

std::optional<ContainerCrop> read_pixel_crop(ByteRange video) {
  const Size stored{integer_element(video, kPixelWidth), integer_element(video, kPixelHeight)};
  ContainerCrop crop{.stored = stored};
  crop.left = integer_element(video, kPixelCropLeft);
  crop.top = integer_element(video, kPixelCropTop);
  crop.width = stored.width - crop.left - integer_element(video, kPixelCropRight);
  crop.height = stored.height - crop.top - integer_element(video, kPixelCropBottom);
  const Size kept{static_cast<int>(std::max(crop.width, 0.0)),
                  static_cast<int>(std::max(crop.height, 0.0))};
  if (kept == stored) return std::nullopt;

  // The display size refers to the cropped picture, which FFmpeg handles only from 7.1. Some muxers
  // write the uncropped size there regardless, and mean square pixels.
  constexpr int kUnknownUnit = 4;
  Size shown{integer_element(video, kDisplayWidth, kept.width),
             integer_element(video, kDisplayHeight, kept.height)};
  if (shown == stored) shown = kept;
  if (integer_element(video, kDisplayUnit) != kUnknownUnit) {
    crop.aspect = static_cast<double>(shown.width) / shown.height;
  }
  return crop;
}

}  // namespace

ContainerHeader read_matroska_header(const ByteSource& source) {
  constexpr int kVideoType = 1;
  ContainerHeader header;
  ByteRange tracks = find_element(find_element(ByteRange(source), kSegment), kTracks);
  while (const std::optional<ByteRange> entry = next_element(tracks, kTrackEntry)) {
    ByteRange codec = find_element(*entry, kCodecId);
    // FFmpeg makes no stream of a track without a codec.
    if (integer_element(*entry, kTrackType) != kVideoType || codec.empty()) continue;
    const ByteRange encoding =
        find_element(find_element(*entry, kContentEncodings), kContentEncoding);
    header.tracks.push_back({.codec = codec.name(),
                             .is_enabled = integer_element(*entry, kFlagEnabled, 1) != 0,
                             .is_encrypted = !find_element(encoding, kContentEncryption).empty(),
                             .crop = read_pixel_crop(find_element(*entry, kVideoSettings))});
  }
  return header;
}

}  // namespace stillframe
