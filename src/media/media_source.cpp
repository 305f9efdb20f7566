#include "media/media_source.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/content_cache.h"
#include "media/image_file.h"
#include "media/lazy_digest.h"
#include "media/limits.h"

namespace stillframe {
namespace {

class FileMedia final : public MediaSource {
 public:
  FileMedia(std::shared_ptr<const ByteSource> source, Animation animation)
      : source_(std::move(source)), animation_(animation) {}

  std::string name() const override { return source_->name(); }

  MediaInfo probe(TimeRange range, std::optional<int> track) const override {
    return excerpt_of(name(), cached_probe(*source_, animation_, track), range);
  }

  Digest digest() const override {
    return digest_.get([&] { return cached_digest(*source_); });
  }

  DecodeOutcome decode(const MediaInfo& info, std::span<const int> frames,
                       const DecodeOptions& options, const FrameCallback& on_frame) const override {
    const bool is_video = info.kind == MediaKind::kVideo;
    const std::vector<int> numbers = is_video ? info.in_whole_video(frames) : std::vector{0};
    if (info.index) return decode_frames(*source_, info, numbers, options, on_frame);
    if (is_video) {
      decode_animation(*source_, numbers, options.background, on_frame);
    } else {
      on_frame(decode_image(*source_, options.background));
    }
    return {};
  }

 private:
  std::shared_ptr<const ByteSource> source_;
  Animation animation_;
  LazyDigest digest_;
};

class FrameListMedia final : public MediaSource {
 public:
  FrameListMedia(std::string name, FrameList list)
      : name_(std::move(name)), list_(std::move(list)) {
    expect(!list_.frames.empty() && list_.frames.size() == list_.times.size(), "a time to a frame");
  }

  std::string name() const override { return name_; }

  MediaInfo probe(TimeRange range, std::optional<int> track) const override {
    check_track_number(name_, track, 1);
    const Size size = size_of(*list_.frames.front());
    for (const auto& frame : list_.frames) {
      if (const Size other = size_of(*frame); other != size) {
        fail("{}: is {}x{}, and the first frame {}x{}", frame->name(), other.width, other.height,
             size.width, size.height);
      }
    }
    const MediaInfo whole{.kind = MediaKind::kVideo,
                          .size = size,
                          .frame_times = list_.times,
                          .duration = list_.duration,
                          .is_sampled = true};
    return excerpt_of(name_, whole, range);
  }

  Digest digest() const override {
    return digest_.get([&] {
      Hasher hasher;
      hasher.add_text("frames").add(list_.duration);
      for (std::size_t i = 0; i < list_.frames.size(); ++i) {
        add_content(hasher.add(list_.times[i]), *list_.frames[i]);
      }
      return hasher.finish();
    });
  }

  DecodeOutcome decode(const MediaInfo& info, std::span<const int> frames,
                       const DecodeOptions& options, const FrameCallback& on_frame) const override {
    for (const int frame : info.in_whole_video(frames)) {
      on_frame(decode_image(*list_.frames[frame], options.background));
    }
    return {};
  }

 private:
  static Size size_of(const ByteSource& frame) {
    if (!find_image_format(frame)) fail("{}: is not an image", frame.name());
    return read_image_header(frame).size;
  }

  std::string name_;
  FrameList list_;
  LazyDigest digest_;
};

class AbsentMedia final : public MediaSource {
 public:
  AbsentMedia(std::string name, MediaInfo info, Digest digest)
      : name_(std::move(name)), info_(std::move(info)), digest_(digest) {}

  std::string name() const override { return name_; }
  MediaInfo probe(TimeRange /*range*/, std::optional<int> /*track*/) const override {
    return info_;
  }
  Digest digest() const override { return digest_; }

  DecodeOutcome decode(const MediaInfo& /*info*/, std::span<const int> /*frames*/,
                       const DecodeOptions& /*options*/,
                       const FrameCallback& /*on_frame*/) const override {
    fail("{}: has left the cache; send it again", name_);
  }

 private:
  std::string name_;
  MediaInfo info_;
  Digest digest_;
};

}  // namespace

std::shared_ptr<const MediaSource> media_of_file(std::shared_ptr<const ByteSource> source,
                                                 Animation animation) {
  return std::make_shared<FileMedia>(std::move(source), animation);
}

std::shared_ptr<const MediaSource> media_of_frames(std::string name, FrameList list) {
  return std::make_shared<FrameListMedia>(std::move(name), std::move(list));
}

std::shared_ptr<const MediaSource> absent_media(std::string name, MediaInfo info, Digest digest) {
  return std::make_shared<AbsentMedia>(std::move(name), std::move(info), digest);
}

std::int64_t decoding_bytes(MediaKind kind, Size size, int threads) {
  // Bytes for each pixel of an image: as stored (16-bit RGBA at worst), as RGB, and after the first
  // pass of resizing.
  constexpr int kImagePixel = 8 + 2 * kPixelBytes;
  // Bytes for each pixel of a video: 3 (10-bit 4:2:0) for each reference frame and each decoder
  // thread, 12 for the conversion to RGB, and the previous RGB frame, which is being resized
  // meanwhile.
  constexpr int kReferenceFrames = 8;
  const int video_pixel =
      3 * (kReferenceFrames + std::min(threads, kMaxDecoderThreads)) + 12 + kPixelBytes;
  return std::int64_t{size.width} * size.height *
         (kind == MediaKind::kImage ? kImagePixel : video_pixel);
}

}  // namespace stillframe
