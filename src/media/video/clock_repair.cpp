#include "media/video/clock_repair.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

namespace stillframe {
namespace {

/// The time from each frame to the next, in display order. Step `i` follows frame `i`.
class Steps {
 public:
  Steps(VideoIndex& index, std::span<const int> order, const ClockEvidence& evidence)
      : index_(index), order_(order), evidence_(evidence) {
    for (int i = 0; i < count(); ++i) ticks_.push_back(frame(i + 1).start - frame(i).start);
    std::vector<double> moving;
    for (int i = 0; i < count(); ++i) {
      if (!is_stalled(i)) moving.push_back(ticks_[i]);
    }
    if (moving.size() < kFewestForARate) return;
    const auto middle = moving.begin() + std::ssize(moving) / 2;
    std::ranges::nth_element(moving, middle);
    usual_ = *middle;
  }

  /// Returns the seconds that were taken out.
  double close_jumps() {
    if (usual_ == 0) return 0;
    std::vector<int> gaps;
    for (int i = 0; i < count(); ++i) {
      if (may_be_jump(i)) gaps.push_back(i);
    }
    const bool is_steady = keeps_a_steady_rate(gaps);
    double removed = 0;
    for (const int gap : gaps) {
      // A recorder that holds a picture keeps recording sound. Otherwise only a video that never
      // holds a picture elsewhere is taken to have a faulty clock.
      if (!is_steady && !sound_jumps_too(gap)) continue;
      removed += seconds(gap) - index_.seconds(usual_);
      ticks_[gap] = usual_;
    }
    return removed;
  }

  /// Timestamps in a file must rise. So where a camera's clock is set back, the muxer puts the
  /// frames one tick apart until that clock has caught up. Returns the seconds that were put in.
  double spread_stalls() {
    constexpr double kLeastTicksToAFrame = 8;  // Or a step of one tick may be mere rounding.
    if (usual_ < kLeastTicksToAFrame) return 0;
    double added = 0;
    for (int first = 0, last = 0; first < count(); first = ++last) {
      while (last < count() && is_stalled(last)) ++last;
      const double lost = index_.seconds(usual_ * (last - first));
      if (last - first < kFewestForARate || lost < 1) continue;
      std::fill(ticks_.begin() + first, ticks_.begin() + last, usual_);
      added += lost;
    }
    return added;
  }

  /// Moves the packets to the times that the steps now give.
  void write_back() {
    const double last_duration = std::max(frame(count()).end - frame(count()).start, usual_);
    for (int i = 0; i < count(); ++i)
      frame(i + 1).start = frame(i).end = frame(i).start + ticks_[i];
    frame(count()).end = frame(count()).start + last_duration;
  }

 private:
  static constexpr int kFewestForARate = 10;

  int count() const { return static_cast<int>(order_.size()) - 1; }
  VideoIndex::Packet& frame(int i) const { return index_.packets[order_[i]]; }
  double seconds(int step) const { return index_.seconds(ticks_[step]); }
  bool is_stalled(int step) const { return ticks_[step] <= 1 && seconds(step) < 0.002; }

  /// How many seconds have sound, among those from `from` to `to` seconds after a frame.
  double sound_near(int i, double from, double to) const {
    const double time = index_.seconds(static_cast<double>(frame(i).mark.stamp));
    const auto place = [&](double offset) {
      return std::ranges::lower_bound(
          evidence_.seconds_with_sound, std::floor(time + offset), {},
          [](std::int64_t second) { return static_cast<double>(second); });
    };
    return static_cast<double>(std::distance(place(from), place(to)));
  }

  bool sound_goes_on(int step) const {
    return sound_near(step, 0, seconds(step)) >= seconds(step) / 2;
  }

  /// Whether the sound stops with the picture and comes back with it.
  bool sound_jumps_too(int step) const {
    constexpr double kNear = 2;
    return !sound_goes_on(step) && sound_near(step, -kNear, kNear) > 0 &&
           sound_near(step + 1, -kNear, kNear) > 0;
  }

  /// A player holds the picture over a gap, so the weaker the signs of a jump, the longer the gap
  /// must be.
  bool may_be_jump(int step) const {
    constexpr double kWithStrongSigns = 10;  // Where FFmpeg's own tools draw the line.
    constexpr double kAtANewRecording = 60;
    constexpr double kWithNoSign = 300;
    const double gap = seconds(step) - index_.seconds(usual_);
    if (gap <= kWithStrongSigns || sound_goes_on(step)) return false;
    if (evidence_.may_jump || sound_jumps_too(step)) return true;
    // A slide is a keyframe that is held, and a recording starts with one.
    const bool starts_anew = frame(step + 1).keyframe && !frame(step).keyframe;
    return gap > (starts_anew ? kAtANewRecording : kWithNoSign);
  }

  /// Whether gaps are rare, and the picture is otherwise held for under a tenth of the time. That
  /// is so of a camera, and not of a screen recording, a slideshow or a time-lapse.
  bool keeps_a_steady_rate(std::span<const int> gaps) const {
    const double longest_frame = std::clamp(4 * index_.seconds(usual_), 0.25, 2.0);
    double running = 0;
    double held = 0;
    for (int i = 0; i < count(); ++i) {
      if (!std::ranges::binary_search(gaps, i))
        (seconds(i) > longest_frame ? held : running) += seconds(i);
    }
    return std::ssize(gaps) * kFewestForARate <= count() && held < running / 10;
  }

  VideoIndex& index_;
  std::span<const int> order_;
  const ClockEvidence& evidence_;
  std::vector<double> ticks_;
  double usual_ = 0;  ///< The median step in ticks; 0 if there are too few to tell.
};

}  // namespace

std::vector<std::string> repair_clock(VideoIndex& index, std::span<const int> order,
                                      const ClockEvidence& evidence) {
  Steps steps(index, order, evidence);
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
