#include "media/video.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "media/video/alpha_track.h"
#include "media/video/deinterlace.h"
#include "media/video/frame_search.h"
#include "media/video/index.h"
#include "media/video/rgb_converter.h"

namespace stillframe {
namespace {

/// Turns decoded frames into the requested RGB images: it deinterlaces, converts colours and
/// applies an alpha track. Deinterlacing needs a frame's two neighbours, so up to three frames are
/// held.
class FrameRenderer {
 public:
  FrameRenderer(const ByteSource& source, const MediaInfo& info, std::span<const int> frames,
                const DecodeOptions& options, const FrameCallback& on_frame)
      : name_(source.name()),
        converter_(name_, info, options),
        on_frame_(on_frame),
        pending_(frames),
        neighbours_(info.index->is_interlaced ? 1 : 0),
        last_frame_(static_cast<int>(info.index->frames.size()) - 1) {
    if (info.index->alpha) alpha_.emplace(source, info, options);
  }

  /// The frames that `add` must be given, in order: the requested ones and any neighbours.
  std::vector<int> frames_needed() const {
    std::vector<int> needed;
    for (const int frame : pending_) {
      const int first = std::max(frame - neighbours_, needed.empty() ? 0 : needed.back() + 1);
      for (int number = first; number <= last_needed(frame); ++number) needed.push_back(number);
    }
    return needed;
  }

  void add(int number, const AVFrame& frame) {
    held_[number] = own(av_frame_clone(&frame));
    while (!pending_.empty() && last_needed(pending_.front()) <= number) render(pending_.front());
    held_.erase(held_.begin(), held_.upper_bound(number - 2 * neighbours_));
  }

 private:
  int last_needed(int frame) const { return std::min(frame + neighbours_, last_frame_); }

  const AVFrame* held(int number) const {
    const auto found = held_.find(number);
    return found != held_.end() ? found->second.get() : nullptr;
  }

  void render(int number) {
    const AVFrame& frame = *held_.at(number);
    const Image& colours =
        is_interlaced(frame)
            ? converter_.convert(*deinterlace(name_, held(number - 1), frame, held(number + 1)))
            : converter_.convert(frame);
    const Image& image = alpha_ ? alpha_->flatten(number, colours) : colours;
    for (; !pending_.empty() && pending_.front() == number; pending_ = pending_.subspan(1)) {
      on_frame_(image);
    }
  }

  std::string name_;
  RgbConverter converter_;
  std::optional<AlphaTrack> alpha_;
  const FrameCallback& on_frame_;
  std::span<const int> pending_;
  int neighbours_;  ///< The neighbours needed on each side: 1 if interlaced, else 0.
  int last_frame_;
  std::map<int, Av<AVFrame>> held_;
};

}  // namespace

DecodeOutcome decode_frames(const ByteSource& source, const MediaInfo& info,
                            std::span<const int> frames, const DecodeOptions& options,
                            const FrameCallback& on_frame) {
  expect(info.index != nullptr, "a video that was probed");
  expect(options.threads > 0, "a thread to decode on");
  expect(std::ranges::is_sorted(frames), "frames in ascending order");
  expect(frames.empty() || (frames.front() >= 0 && frames.back() < std::ssize(info.index->frames)),
         "frames that the video has");
  FrameRenderer renderer(source, info, frames, options, on_frame);
  return search_frames(source, info, renderer.frames_needed(), options.threads,
                       [&](int number, const AVFrame& frame) { renderer.add(number, frame); });
}

}  // namespace stillframe
