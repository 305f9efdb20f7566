#include "media/video.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/video/decoder.h"
#include "media/video/index.h"
#include "media/video/rgb_converter.h"
#include "media/video/runs.h"

namespace stillframe {
namespace {

/// One call of `decode_frames`. It takes shortcuts for as long as the video behaves as its packets
/// promised. Decoding every frame from the start then settles whatever is left.
class FrameSearch {
 public:
  FrameSearch(const Source& source, const MediaInfo& info, std::span<const int> frames, int threads,
              const std::function<void(const Image&)>& on_frame)
      : source_(source),
        info_(info),
        index_(*info.index),
        threads_(threads),
        on_frame_(on_frame),
        converter_(source.name(), info.size, index_.orientation),
        pending_(frames) {}

  DecodeOutcome run() && {
    if (!pending_.empty() && index_.has_display_times) decode_with_shortcuts();
    if (!pending_.empty()) decode_from_start();
    return std::move(outcome_);
  }

 private:
  void decode_with_shortcuts() {
    std::vector<int> wanted;
    wanted.reserve(pending_.size());
    for (const int frame : pending_) wanted.push_back(index_.frames[frame]);
    std::ranges::sort(wanted);

    Decoder decoder(source_, threads_,
                    [&](int packet) { return std::ranges::binary_search(wanted, packet); });
    // A jump idles the decoder's threads, which costs about as much as a packet for each.
    for (const Run run : plan_runs(index_.packets, wanted, /*shortest_gap=*/threads_)) {
      if (!decode_run(decoder, run)) return;
    }
  }

  /// Whether the run gave its wanted frames, and more are pending.
  bool decode_run(Decoder& decoder, Run run) {
    decoder.start(run);
    // Containers also mark frames as key that only begin a gradual refresh, or mark every frame.
    bool started_whole = run.first == 0;
    while (const AVFrame* frame = decoder.next()) {
      ++outcome_.frames_decoded;
      if (decoder.met_damage()) return false;
      if (frame->pts == run.first && frame->pict_type == AV_PICTURE_TYPE_I) started_whole = true;
      if (started_whole && frame->pts == next_packet()) deliver(*frame);
      if (pending_.empty()) return false;
    }
    return next_packet() > run.last;
  }

  void decode_from_start() {
    Decoder decoder(source_, threads_, [](int) { return true; });
    decoder.start({0, static_cast<int>(index_.packets.size()) - 1});
    std::vector<int> decoded;  // The packet of each frame so far.
    while (!pending_.empty()) {
      const AVFrame* frame = decoder.next();
      if (frame == nullptr) return correct(std::move(decoded));
      ++outcome_.frames_decoded;
      const int packet = static_cast<int>(frame->pts);
      if (!index_.packets[packet].shown) continue;
      if (index_.has_display_times ? packet == next_packet()
                                   : std::ssize(decoded) == pending_.front()) {
        deliver(*frame);
      }
      decoded.push_back(packet);
    }
    if (decoder.met_damage()) {
      outcome_.warnings.push_back(
          fmt::format("{}: the video is damaged, so some frames may look wrong", source_.name()));
    }
  }

  int next_packet() const { return index_.frames[pending_.front()]; }

  void deliver(const AVFrame& frame) {
    const Image& image = converter_.convert(frame);
    const int number = pending_.front();
    while (!pending_.empty() && pending_.front() == number) {
      on_frame_(image);
      pending_ = pending_.subspan(1);
    }
  }

  void correct(std::vector<int> decoded) {
    if (decoded.empty()) fail("{}: no frame of the video can be decoded", source_.name());
    // Nothing is lost if the frames only came in another order than their timestamps gave.
    if (decoded.size() < index_.frames.size()) {
      outcome_.warnings.push_back(fmt::format("{}: only {} of its {} frames can be decoded",
                                              source_.name(), decoded.size(),
                                              index_.frames.size()));
    }
    VideoIndex index = index_;
    index.frames = std::move(decoded);
    set_index(outcome_.corrected.emplace(info_), std::move(index));
  }

  const Source& source_;
  const MediaInfo& info_;
  const VideoIndex& index_;
  int threads_;
  const std::function<void(const Image&)>& on_frame_;
  RgbConverter converter_;
  std::span<const int> pending_;  ///< The wanted frames not yet delivered.
  DecodeOutcome outcome_;
};

}  // namespace

DecodeOutcome decode_frames(const Source& source, const MediaInfo& info,
                            std::span<const int> frames, const DecodeOptions& options,
                            const FrameCallback& on_frame) {
  const int threads = options.threads;
  expect(info.index != nullptr, "a video that was probed");
  expect(threads > 0, "a thread to decode on");
  expect(std::ranges::is_sorted(frames), "frames in ascending order");
  expect(frames.empty() || (frames.front() >= 0 && frames.back() < std::ssize(info.index->frames)),
         "frames that the video has");
  return FrameSearch(source, info, frames, threads, on_frame).run();
}

}  // namespace stillframe
