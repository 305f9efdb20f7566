#include "media/video/clock_repair.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

namespace stillframe {
namespace {

/// The intervals between consecutive frames, in display order. Step `i` is the interval after frame
/// `i`.
class FrameSteps {
 public:
  FrameSteps(VideoIndex& index, std::span<const int> order, const ClockEvidence& evidence)
      : index_(index), order_(order), evidence_(evidence) {
    for (int i = 0; i < count(); ++i) ticks_.push_back(frame(i + 1).start - frame(i).start);
    std::vector<double> moving;
    for (int i = 0; i < count(); ++i) {
      if (!is_stalled(i)) moving.push_back(ticks_[i]);
    }
    if (moving.size() < kMinFramesForRate) return;
    const auto middle = moving.begin() + std::ssize(moving) / 2;
    std::ranges::nth_element(moving, middle);
    median_step_ = *middle;
  }

  /// Shrinks each forward jump of the clock to one normal step. Returns the seconds removed.
  double close_jumps() {
    if (median_step_ == 0 || evidence_.gaps_are_real) return 0;
    std::vector<int> gaps;
    for (int i = 0; i < count(); ++i) {
      if (may_be_jump(i)) gaps.push_back(i);
    }
    const bool is_steady = keeps_a_steady_rate(gaps);
    double removed = 0;
    for (const int gap : gaps) {
      // A recorder that holds a frame keeps recording audio, so a gap in the audio too means a
      // jump. Without that evidence, a gap is a jump only in a video whose frame rate is otherwise
      // steady.
      if (!is_steady && !audio_jumps_too(gap)) continue;
      removed += seconds(gap) - index_.seconds(median_step_);
      ticks_[gap] = median_step_;
    }
    return removed;
  }

  /// Timestamps in a file must increase. So when a camera's clock is set back, the muxer writes
  /// frames one tick apart until the clock has caught up. This gives those frames the normal step
  /// again. Returns the seconds added.
  double spread_stalls() {
    // With a coarser clock, a step of one tick may be only rounding.
    constexpr double kMinTicksPerFrame = 8;
    if (median_step_ < kMinTicksPerFrame) return 0;
    double added = 0;
    for (int first = 0, last = 0; first < count(); first = ++last) {
      while (last < count() && is_stalled(last)) ++last;
      const double lost = index_.seconds(median_step_ * (last - first));
      if (last - first < kMinFramesForRate || lost < 1) continue;
      std::fill(ticks_.begin() + first, ticks_.begin() + last, median_step_);
      added += lost;
    }
    return added;
  }

  /// Rewrites the packets' start and end times from the repaired steps.
  void write_back() {
    const double last_duration = std::max(frame(count()).end - frame(count()).start, median_step_);
    for (int i = 0; i < count(); ++i)
      frame(i + 1).start = frame(i).end = frame(i).start + ticks_[i];
    frame(count()).end = frame(count()).start + last_duration;
  }

 private:
  static constexpr int kMinFramesForRate = 10;

  int count() const { return static_cast<int>(order_.size()) - 1; }
  VideoIndex::Packet& frame(int i) const { return index_.packets[order_[i]]; }
  double seconds(int step) const { return index_.seconds(ticks_[step]); }
  bool is_stalled(int step) const { return ticks_[step] <= 1 && seconds(step) < 0.002; }

  /// The number of seconds that have audio, from `from` to `to` seconds after frame `i`.
  double audio_seconds_near(int i, double from, double to) const {
    const double time = index_.seconds(static_cast<double>(frame(i).mark.timestamp));
    const auto place = [&](double offset) {
      return std::ranges::lower_bound(
          evidence_.seconds_with_audio, std::floor(time + offset), {},
          [](std::int64_t second) { return static_cast<double>(second); });
    };
    return static_cast<double>(std::distance(place(from), place(to)));
  }

  bool audio_continues(int step) const {
    return audio_seconds_near(step, 0, seconds(step)) >= seconds(step) / 2;
  }

  /// Whether the audio has the same gap: it is present on both sides, but not in between.
  bool audio_jumps_too(int step) const {
    constexpr double kNear = 2;
    return !audio_continues(step) && audio_seconds_near(step, -kNear, kNear) > 0 &&
           audio_seconds_near(step + 1, -kNear, kNear) > 0;
  }

  /// Whether a gap is long enough to be a clock jump. It could also be a frame that is held on
  /// purpose, so the weaker the evidence, the longer it must be. The thresholds are in seconds.
  bool may_be_jump(int step) const {
    // This is the default of ffmpeg's -dts_delta_threshold.
    constexpr double kWithEvidence = 10;
    constexpr double kAtNewRecording = 60;
    constexpr double kWithoutEvidence = 300;
    const double gap = seconds(step) - index_.seconds(median_step_);
    if (gap <= kWithEvidence || audio_continues(step)) return false;
    if (evidence_.may_jump || audio_jumps_too(step)) return true;
    // A new recording starts with a keyframe. But if the frame before the gap is a keyframe too, it
    // may be a held slide.
    const bool starts_gop = frame(step + 1).keyframe && !frame(step).keyframe;
    return gap > (starts_gop ? kAtNewRecording : kWithoutEvidence);
  }

  /// Whether gaps are rare, and frames are otherwise held for under a tenth of the time. That is
  /// true of a camera, but not of a screen recording, a slideshow or a time-lapse.
  bool keeps_a_steady_rate(std::span<const int> gaps) const {
    const double longest_frame = std::clamp(4 * index_.seconds(median_step_), 0.25, 2.0);
    double running = 0;
    double held = 0;
    for (int i = 0; i < count(); ++i) {
      if (!std::ranges::binary_search(gaps, i))
        (seconds(i) > longest_frame ? held : running) += seconds(i);
    }
    return std::ssize(gaps) * kMinFramesForRate <= count() && held < running / 10;
  }

  VideoIndex& index_;
  std::span<const int> order_;
  const ClockEvidence& evidence_;
  std::vector<double> ticks_;
  double median_step_ = 0;  ///< The median step, or 0 if there are too few frames to tell.
};

}  // namespace

std::vector<std::string> repair_clock(VideoIndex& index, std::span<const int> order,
                                      const ClockEvidence& evidence) {
  FrameSteps steps(index, order, evidence);
  std::vector<std::string> faults;
  if (const double removed = steps.close_jumps(); removed > 0) {
    faults.push_back(
        fmt::format("its clock jumps ahead by {:.0f} s, which the times leave out", removed));
  }
  if (const double added = steps.spread_stalls(); added > 0) {
    faults.push_back(fmt::format(
        "its clock stands still for {:.0f} s of frames, which are given the usual rate", added));
  }
  if (!faults.empty()) steps.write_back();
  return faults;
}

}  // namespace stillframe
