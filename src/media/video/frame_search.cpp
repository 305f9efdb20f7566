#include "media/video/frame_search.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/video/codec.h"
#include "media/video/decoder.h"
#include "media/video/index.h"
#include "media/video/runs.h"

namespace stillframe {
namespace {

/// Finds the requested frames in up to two passes. The first seeks from keyframe to keyframe,
/// trusting the index. If the video does not behave as its index says, the second decodes from the
/// start to find the rest.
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
    if (!pending_.empty()) decode_with_seeks();
    if (!pending_.empty()) decode_from_start();
    if (saw_damage_ && !outcome_.corrected) {
      outcome_.warnings.push_back({.subject = source_.name(),
                                   .cause = "the video is damaged, so some frames may look wrong"});
    }
    return std::move(outcome_);
  }

 private:
  void decode_with_seeks() {
    std::vector<int> wanted;
    wanted.reserve(pending_.size());
    for (const int frame : pending_) wanted.push_back(index_.frames[frame]);
    std::ranges::sort(wanted);

    Decoder decoder(source_, index_, threads_,
                    [&](int packet) { return std::ranges::binary_search(wanted, packet); });
    // A seek drains the decoder's threads, which costs about one packet for each thread. Shorter
    // gaps are decoded through.
    for (const Run run : plan_runs(index_, wanted, /*shortest_gap=*/threads_)) {
      if (!decode_run(decoder, run)) return;
    }
  }

  /// Returns true to go on with the next run: this one gave all its requested frames, and more are
  /// pending.
  bool decode_run(Decoder& decoder, Run run) {
    decoder.start(run);
    // A keyframe flag is not proof of a clean start. Containers also set it on frames that only
    // begin a gradual intra refresh, or on every frame. So we wait to see an intra frame.
    bool has_clean_start = run.first == index_.first_keyframe;
    // Decoding errors at the start of a run may be caused by the seek, and then we fall back to the
    // second pass. Errors that come later, or that the container flags, are in the file, and
    // starting earlier would not help.
    const bool is_damaged =
        std::ranges::any_of(std::span(index_.packets).subspan(run.first, run.last + 1 - run.first),
                            &VideoIndex::Packet::damaged);
    while (const AVFrame* frame = decoder.next()) {
      ++outcome_.frames_decoded;
      if (!has_clean_start) {
        if (decoder.saw_damage() && !is_damaged) return false;
        has_clean_start = frame->pts == run.first && is_intra_frame(*frame);
      }
      if (has_clean_start) offer(decoder, *frame);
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
    // Without display times, a GOP's last index entries stay unused if some of its packets gave no
    // frame. The next frame then stands in for them.
    while (!pending_.empty() &&
           (index_.has_display_times ? next_packet() == frame.pts : next_packet() <= frame.pts)) {
      saw_damage_ |= decoder.saw_damage();
      on_frame_(pending_.front(), frame);
      pending_ = pending_.subspan(1);
    }
  }

  /// Reports the frames that really decode, so that the caller can sample again from those.
  void correct(std::vector<int> decoded) {
    if (decoded.empty()) fail("{}: no frame of the video can be decoded", source_.name());
    // No warning is needed if all frames decoded, only in another order than their timestamps gave.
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
  std::span<const int> pending_;  ///< The requested frames not yet passed on.
  bool saw_damage_ = false;       ///< Whether a frame that was passed on may be damaged.
  DecodeOutcome outcome_;
};

}  // namespace

DecodeOutcome search_frames(const ByteSource& source, const MediaInfo& info,
                            std::span<const int> frames, int threads,
                            const std::function<void(int, const AVFrame&)>& on_frame) {
  return FrameSearch(source, info, frames, threads, on_frame).run();
}

}  // namespace stillframe
