#include "engine/watch/event_tracker.h"

#include <algorithm>
#include <utility>

namespace stillframe {
namespace {

/// An answer is clear if its odds are this many times the threshold's, or that many times less.
constexpr double kClearYes = 3;
constexpr double kClearNo = 2;

double with_odds_times(double probability, double factor) {
  return factor * probability / (factor * probability + 1 - probability);
}

}  // namespace

EventTracker::EventTracker(double threshold, double pause)
    : threshold_(threshold),
      clear_yes_(with_odds_times(threshold, kClearYes)),
      clear_no_(with_odds_times(threshold, 1 / kClearNo)),
      pause_(pause) {}

EventTracker::Step EventTracker::add(double time, double probability) {
  using enum State;
  if (state_ == kOn || state_ == kFading) {
    if (probability >= (state_ == kOn ? clear_no_ : threshold_)) {
      state_ = kOn;
      event_.probability = std::max(event_.probability, probability);
    } else if (std::exchange(state_, kFading) == kOn) {
      event_.end = time;
    } else if (time - event_.end >= pause_) {
      state_ = kOff;
      return Step::kEnded;
    }
    return Step::kNone;
  }

  if (probability < threshold_) {
    state_ = kOff;
    return Step::kNone;
  }
  if (state_ == kOff) event_ = {time, time, probability};
  event_.probability = std::max(event_.probability, probability);
  state_ = state_ == kUnconfirmed || probability >= clear_yes_ ? kOn : kUnconfirmed;
  return state_ == kOn ? Step::kStarted : Step::kNone;
}

bool EventTracker::finish(double time) {
  const State last = std::exchange(state_, State::kOff);
  if (last == State::kOn) event_.end = std::max(time, event_.start);
  return last == State::kOn || last == State::kFading;
}

}  // namespace stillframe
