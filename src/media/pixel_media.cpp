#include "media/pixel_media.h"

#include <algorithm>

#include "base/error.h"
#include "media/lazy_digest.h"
#include "media/limits.h"

namespace stillframe {
namespace {

class PixelMedia final : public MediaSource {
 public:
  PixelMedia(std::string name, Pixels pixels)
      : name_(std::move(name)), pixels_(std::move(pixels)) {}

  std::string name() const override { return name_; }

  MediaInfo probe(TimeRange range, std::optional<int> track) const override {
    if (pixels_.times.empty()) return {.size = pixels_.size};
    check_track_number(name_, track, 1);
    const MediaInfo whole{.kind = MediaKind::kVideo,
                          .size = pixels_.size,
                          .frame_times = pixels_.times,
                          .duration = pixels_.duration,
                          .is_sampled = pixels_.is_sampled};
    return excerpt_of(name_, whole, range);
  }

  Digest digest() const override {
    return digest_.get([&] {
      Hasher hasher;
      hasher.add_text("pixels")
          .add(pixels_.size.width)
          .add(pixels_.size.height)
          .add(pixels_.channels);
      hasher.add(pixels_.duration).add(pixels_.is_sampled).add(pixels_.times.size());
      hasher.add_bytes(std::as_bytes(std::span(pixels_.times)));
      for (std::size_t i = 0; i < std::max<std::size_t>(pixels_.times.size(), 1); ++i) {
        hasher.add_bytes(std::as_bytes(frame(i)));
      }
      return hasher.finish();
    });
  }

  DecodeOutcome decode(const MediaInfo& info, std::span<const int> frames,
                       const DecodeOptions& options, const FrameCallback& on_frame) const override {
    if (info.kind == MediaKind::kImage) on_frame(picture(0, options.background));
    for (const int index : info.in_whole_video(frames)) {
      on_frame(picture(index, options.background));
    }
    return {};
  }

 private:
  std::span<const std::uint8_t> frame(std::size_t index) const {
    const std::size_t bytes =
        std::size_t{1} * pixels_.size.width * pixels_.size.height * pixels_.channels;
    return {pixels_.bytes.get() + index * bytes, bytes};
  }

  Image picture(int index, Colour background) const {
    const std::span<const std::uint8_t> bytes = frame(index);
    if (pixels_.channels == kPixelBytes) return {pixels_.size, {bytes.begin(), bytes.end()}};
    Image image = black_image(pixels_.size);
    for (std::size_t i = 0; i < image.rgb.size(); ++i) {
      const std::uint8_t* const pixel = &bytes[i / 3 * 4];
      image.rgb[i] = composite(pixel[i % 3], pixel[3], background[i % 3]);
    }
    return image;
  }

  std::string name_;
  Pixels pixels_;
  LazyDigest digest_;
};

}  // namespace

std::shared_ptr<const MediaSource> media_of_pixels(std::string name, Pixels pixels) {
  expect(pixels.channels == 3 || pixels.channels == 4, "RGB or RGBA");
  if (pixels.size.width < 1 || pixels.size.height < 1) fail("{}: has no pixels", name);
  check_pixel_limit(name, pixels.size);
  const std::vector<double>& times = pixels.times;
  constexpr double kLongest = 1e8;
  if (!times.empty() && !(times.front() >= 0 && std::ranges::is_sorted(times) &&
                          times.back() < pixels.duration && pixels.duration < kLongest)) {
    fail(
        "{}: its frames must be in order, and within its {:g} s; check fps, frames_indices and "
        "duration",
        name, pixels.duration);
  }
  return std::make_shared<PixelMedia>(std::move(name), std::move(pixels));
}

}  // namespace stillframe
