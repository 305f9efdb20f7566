#include "media/video/frame_search.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/video/decoder.h"
#include "media/video/index.h"
#include "media/video/runs.h"

namespace stillframe {
namespace {

/// Some decoders do not say what type a frame is. Those refuse to start on any but a keyframe.
bool stands_alone(const AVFrame& frame) {
  return frame.pict_type == AV_PICTURE_TYPE_I || frame.pict_type == AV_PICTURE_TYPE_NONE;
}

/// It takes shortcuts for as long as the video behaves as its packets promised. Decoding every
/// frame from the start then settles whatever is left.
class FrameSearch {
 public:
  FrameSearch(const ByteSource& source, const MediaInfo& info, std::span<const int> frames,
              int threads, const std::function<void(int, const AVFrame&)>& on_frame)
      : source_(source),
        info_(info),
        index_(*info.index),
        threads_(threads),
        on_frame_(on_frame),
        pending_(frames) {}

  DecodeOutcome run() && {
    if (!pending_.empty()) decode_with_shortcuts();
    if (!pending_.empty()) decode_from_start();
    if (met_damage_ && !outcome_.corrected) {
      outcome_.warnings.push_back({.subject = source_.name(),
                                   .cause = "the video is damaged, so some frames may look wrong"});
    }
    return std::move(outcome_);
  }

 private:
  void decode_with_shortcuts() {
    std::vector<int> wanted;
    wanted.reserve(pending_.size());
    for (const int frame : pending_) wanted.push_back(index_.frames[frame]);
    std::ranges::sort(wanted);

    Decoder decoder(source_, index_, threads_,
                    [&](int packet) { return std::ranges::binary_search(wanted, packet); });
    // A jump idles the decoder's threads, which costs about as much as a packet for each.
    for (const Run run : plan_runs(index_, wanted, /*shortest_gap=*/threads_)) {
      if (!decode_run(decoder, run)) return;
    }
  }

  /// Whether the run gave its wanted frames, and more are pending.
  bool decode_run(Decoder& decoder, Run run) {
    decoder.start(run);
    // Containers also mark frames as key that only begin a gradual refresh, or mark every frame.
    bool started_whole = run.first == index_.first_keyframe;
    // Damage at the start may come of the jump. If it comes later, or the container knows of some,
    // it is in the file, and starting further back would not mend it.
    const bool is_damaged =
        std::ranges::any_of(std::span(index_.packets).subspan(run.first, run.last + 1 - run.first),
                            &VideoIndex::Packet::damaged);
    while (const AVFrame* frame = decoder.next()) {
      ++outcome_.frames_decoded;
      if (!started_whole) {
        if (decoder.met_damage() && !is_damaged) return false;
        started_whole = frame->pts == run.first && stands_alone(*frame);
      }
      if (started_whole) offer(decoder, *frame);
      if (pending_.empty()) return false;
    }
    return next_packet() > run.last;
  }

  void decode_from_start() {
    Decoder decoder(source_, index_, threads_);
    decoder.start_at_beginning();
    std::vector<int> decoded;  // The packet of each frame so far.
    while (!pending_.empty()) {
      const AVFrame* frame = decoder.next();
      if (frame == nullptr) return correct(std::move(decoded));
      ++outcome_.frames_decoded;
      if (!index_.packets[frame->pts].shown) continue;
      offer(decoder, *frame);
      decoded.push_back(static_cast<int>(frame->pts));
    }
  }

  int next_packet() const { return index_.frames[pending_.front()]; }

  void offer(const Decoder& decoder, const AVFrame& frame) {
    // Counting leaves a group's last places empty if some of its packets gave no frame.
    while (!pending_.empty() &&
           (index_.has_display_times ? next_packet() == frame.pts : next_packet() <= frame.pts)) {
      met_damage_ |= decoder.met_damage();
      on_frame_(pending_.front(), frame);
      pending_ = pending_.subspan(1);
    }
  }

  void correct(std::vector<int> decoded) {
    if (decoded.empty()) fail("{}: no frame of the video can be decoded", source_.name());
    // Nothing is lost if the frames only came in another order than their timestamps gave.
    if (decoded.size() < index_.frames.size()) {
      outcome_.warnings.push_back({.subject = source_.name(),
                                   .cause = fmt::format("only {} of its {} frames can be decoded",
                                                        decoded.size(), index_.frames.size())});
    }
    VideoIndex index = index_;
    index.frames = std::move(decoded);
    set_index(outcome_.corrected.emplace(info_), std::move(index));
  }

  const ByteSource& source_;
  const MediaInfo& info_;
  const VideoIndex& index_;
  int threads_;
  const std::function<void(int, const AVFrame&)>& on_frame_;
  std::span<const int> pending_;  ///< The wanted frames not yet passed on.
  bool met_damage_ = false;       ///< On the way to a frame that was.
  DecodeOutcome outcome_;
};

}  // namespace

DecodeOutcome search_frames(const ByteSource& source, const MediaInfo& info,
                            std::span<const int> frames, int threads,
                            const std::function<void(int, const AVFrame&)>& on_frame) {
  return FrameSearch(source, info, frames, threads, on_frame).run();
}

}  // namespace stillframe
