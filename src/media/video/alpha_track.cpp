#include "media/video/alpha_track.h"

#include <algorithm>

#include "base/error.h"
#include "media/video/index.h"

namespace stillframe {

AlphaTrack::AlphaTrack(const ByteSource& source, const MediaInfo& video,
                       const DecodeOptions& options)
    : name_(source.name()),
      video_(*video.index),
      alpha_(*video_.alpha),
      background_(options.background),
      decoder_(source, alpha_, /*threads=*/1),
      converter_(name_, {.size = video.size, .index = video_.alpha}, options) {
  decoder_.start_at_beginning();
}

const Image& AlphaTrack::flatten(int number, const Image& picture) {
  // Both tracks have one packet for each frame, in the same order, so packet numbers match.
  while (frame_ == nullptr || frame_->pts < video_.frames[number]) {
    frame_ = decoder_.next();
    if (frame_ == nullptr) fail("{}: its transparency is damaged or cut off", name_);
  }
  // Alpha is coded as grey, so R, G and B are equal.
  const Image& opacity = converter_.convert(*frame_);
  image_ = picture;
  for (std::size_t i = 0; i < image_.rgb.size(); ++i) {
    const int level = picture.rgb[i];
    const int behind = background_[i % kPixelBytes];
    image_.rgb[i] = video_.is_premultiplied
                        ? std::min(level + composite(0, opacity.rgb[i], behind), 255)
                        : composite(level, opacity.rgb[i], behind);
  }
  return image_;
}

}  // namespace stillframe
