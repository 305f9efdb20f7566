#include "feed/stream/clock.h"

#include <algorithm>

namespace stillframe::feed {

double StreamClock::time_of(const Stamp& stamp, double now) {
  // Where the packet would fall if its timestamps said nothing.
  double expected = 0;
  if (latest_) expected = latest_->time + (is_live() ? now - latest_->now : stamp.duration);

  double time = expected;
  const std::optional<double> decoded = stamp.decoded ? stamp.decoded : stamp.shown;
  if (decoded) {
    const double shown = stamp.shown.value_or(*decoded);
    constexpr double kLongestStep = 10;  // This is the default of ffmpeg's -dts_delta_threshold.
    const bool has_jumped =
        !last_decoded_ || *decoded < *last_decoded_ - 1 ||
        (shown + offset_ > expected + kLongestStep && (stamp.may_jump || is_live()));
    if (has_jumped) offset_ = expected - shown;
    last_decoded_ = decoded;
    time = std::max(shown + offset_, 0.0);
  }
  latest_ = {std::max(time, latest_ ? latest_->time : 0), now};
  if (!is_live_) judge_pace(*latest_, decoded.has_value());
  return time;
}

/// A sender that keeps to real time for a while is live. A recording comes much faster.
void StreamClock::judge_pace(Moment moment, bool is_timed) {
  constexpr double kWindow = 2;
  if (!window_) window_ = moment;
  const double waited = moment.now - window_->now;
  if (waited < kWindow) return;
  const double pace = (moment.time - window_->time) / waited;
  // Frames without timestamps were counted at an assumed rate, which is higher than a slow
  // camera's.
  if (pace < 1.5 && (pace > 0.5 || !is_timed)) {
    is_live_ = true;
    if (!is_timed) latest_->time = std::max(moment.time, window_->time + waited);
  }
  window_ = moment;
}

}  // namespace stillframe::feed
