#include "media/video/moving_images.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"
#include "media/image_file.h"
#include "media/video/container.h"
#include "media/video/parser.h"

namespace stillframe {
namespace {

/// The first bytes of a source, followed by the zero padding that FFmpeg's parsers require.
class Head {
 public:
  Head(const ByteSource& source, std::int64_t max_bytes)
      : padded_(std::min(source.size(), max_bytes) + AV_INPUT_BUFFER_PADDING_SIZE) {
    source.read(0, std::as_writable_bytes(bytes()));
  }

  std::span<std::uint8_t> bytes() {
    return std::span(padded_).first(padded_.size() - AV_INPUT_BUFFER_PADDING_SIZE);
  }

 private:
  std::vector<std::uint8_t> padded_;
};

std::optional<Size> size_of(std::span<const std::uint8_t> jpeg) try {
  return read_image_header(*source_of_bytes("", {jpeg.begin(), jpeg.end()})).size;
} catch (const Error&) {
  // These bytes are no image. They may be the video that a phone appends to a motion photo.
  return std::nullopt;
}

/// Whether this is an MPO photo, which lists its other views in a segment that begins with "MPF"
/// and a TIFF header.
bool is_multi_picture(std::span<const std::uint8_t> jpeg) {
  using std::string_view_literals::operator""sv;
  return !std::ranges::search(jpeg, "MPF\0II*\0"sv).empty() ||
         !std::ranges::search(jpeg, "MPF\0MM\0*"sv).empty();
}

}  // namespace

bool is_animated_png(const ByteSource& png) {
  Head head(png, kMebibyte);  // `find_container` looks at the same amount.
  // FFmpeg's probe tries every format, so we skip it unless an animation control chunk may be
  // present.
  if (std::ranges::search(head.bytes(), std::string_view("acTL")).empty()) return false;
  const AVProbeData data{.filename = "",
                         .buf = head.bytes().data(),
                         .buf_size = static_cast<int>(head.bytes().size()),
                         .mime_type = nullptr};
  const AVInputFormat* container = av_probe_input_format(&data, /*is_opened=*/1);
  return container != nullptr && is_one_of(*container, "apng");
}

bool is_motion_jpeg(const ByteSource& jpeg) {
  constexpr std::size_t kMinFrames = 3;
  Head head(jpeg, 16 * kMebibyte);  // This holds that many 4K frames.
  std::span<const std::uint8_t> rest = head.bytes();
  Parser parser(AV_CODEC_ID_MJPEG);
  std::optional<Size> first;
  for (std::size_t frames = 0; frames < kMinFrames; ++frames) {
    const std::span<const std::uint8_t> before = rest;
    std::span<const std::uint8_t> frame = parser.parse(rest);
    // The parser ends a frame only at the start of the next, so the last one is whatever remains.
    if (frame.empty() && frames + 1 == kMinFrames) frame = before;
    const std::optional<Size> size = frame.empty() ? std::nullopt : size_of(frame);
    if (frames == 0) first = size;
    if (frames == 0 && is_multi_picture(frame)) return false;
    if (!size || size != first) return false;
  }
  return true;
}

}  // namespace stillframe
