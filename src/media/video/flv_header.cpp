// Parses FLV tags, as defined by Adobe's FLV specification and by Enhanced RTMP.

#include "media/video/byte_range.h"
#include "media/video/track_header.h"

namespace stillframe {
namespace {

/// The codec's name, read from the start of a video tag. Null for the codecs of the original FLV
/// format.
const char* newer_flv_codec(ByteRange tag) {
  constexpr int kIsEnhanced = 0x80;
  constexpr int kUnofficialHevc = 12;  // Cameras and streaming services use this codec id.
  const std::uint64_t first = tag.number(1);
  if ((first & kIsEnhanced) == 0) return (first & 0x0F) == kUnofficialHevc ? "hevc" : nullptr;
  const std::string fourcc = tag.text(4);
  if (fourcc == "hvc1") return "hevc";
  if (fourcc == "av01") return "av1";
  if (fourcc == "vp09") return "vp9";
  return fourcc == "avc1" ? "h264" : nullptr;
}

}  // namespace

ContainerHeader read_flv_header(const ByteSource& source) {
  constexpr int kVideoTag = 9;
  constexpr int kMaxTags = 256;
  ByteRange tags(source);
  tags.skip(ByteRange(source).skip(5).number(4));  // The file's header states its own size.
  for (int i = 0; i < kMaxTags && !tags.empty(); ++i) {
    // The fields are the previous tag's size, then this tag's type, size, timestamp and stream id.
    const std::uint64_t type = tags.skip(4).number(1) & 0x1F;
    const std::uint64_t size = tags.number(3);
    const ByteRange content = tags.skip(7).take(size);
    if (type != kVideoTag || content.empty()) continue;
    if (const char* codec = newer_flv_codec(content)) return {.tracks = {{.codec = codec}}};
    break;
  }
  return {};
}

}  // namespace stillframe
