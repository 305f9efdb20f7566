#include "feed/recording.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "media/content_cache.h"
#include "media/video/packet_reader.h"
#include "media/video/scan.h"

namespace stillframe::feed {
namespace {

class Recording final : public PacketSource {
 public:
  Recording(std::shared_ptr<const ByteSource> file, const FeedOptions& options)
      : file_(std::move(file)),
        info_(probe_recording(*file_, options)),
        index_(*info_.index),
        reader_(*file_, index_),
        track_(std::make_shared<Track>(reader_.demuxer().stream(), reader_.demuxer().colour_tags(),
                                       info_.index)),
        frame_of_packet_(index_.packets.size(), kNotShown),
        next_(index_.first_keyframe),
        first_needed_(next_) {
    for (int frame = 0; frame < info_.frame_count(); ++frame) {
      const int packet = index_.frames[frame];
      frame_of_packet_[packet] = frame;
      const bool is_before_start = info_.frame_times[frame] <= options.range.start.value_or(0);
      if (is_before_start && index_.packets[packet].keyframe) first_needed_ = packet;
    }
  }

  Arrival next() override {
    if (warnings_given_ < info_.warnings.size()) return info_.warnings[warnings_given_++];
    while (next_ < first_needed_ && !index_.packets[next_].has_codec_parameters) ++next_;
    const AVPacket* data = next_ < std::ssize(index_.packets) ? reader_.read(next_) : nullptr;
    if (data == nullptr) return End();

    const int frame = frame_of_packet_[next_];
    if (frame != kNotShown) time_ = info_.frame_times[frame];
    return Packet{.data = own(av_packet_clone(data)),
                  .track = track_,
                  .time = time_,
                  .until = frame == kNotShown ? time_ : end_of(frame),
                  .may_be_sampled = frame != kNotShown,
                  .has_codec_parameters = index_.packets[next_++].has_codec_parameters};
  }

  std::optional<double> duration() const override { return info_.duration; }

 private:
  static constexpr int kNotShown = -1;

  double end_of(int frame) const {
    return frame + 1 < info_.frame_count() ? info_.frame_times[frame + 1] : info_.duration;
  }

  std::shared_ptr<const ByteSource> file_;
  MediaInfo info_;
  const VideoIndex& index_;
  PacketReader reader_;
  std::shared_ptr<const Track> track_;
  std::vector<int> frame_of_packet_;
  int next_;
  int first_needed_;  // The last keyframe before the start of the range.
  std::size_t warnings_given_ = 0;
  double time_ = 0;
};

}  // namespace

MediaInfo probe_recording(const ByteSource& file, const FeedOptions& options) {
  MediaInfo info = cached_probe(file, Animation::kAsVideo, options.track);
  if (info.kind == MediaKind::kImage) fail("{}: is an image, and not a video", file.name());
  if (!info.index) fail("{}: is an animated WebP, which cannot be watched", file.name());
  if (options.keeps_gaps) info = scan_video(file, {.track = options.track, .keeps_gaps = true});
  excerpt_of(file.name(), info, options.range);  // It refuses a range that holds no frame.
  return info;
}

std::unique_ptr<PacketSource> open_recording(std::shared_ptr<const ByteSource> file,
                                             const FeedOptions& options) {
  return std::make_unique<Recording>(stoppable(std::move(file), options.stop), options);
}

}  // namespace stillframe::feed
