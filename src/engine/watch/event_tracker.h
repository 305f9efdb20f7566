#pragma once

#include <optional>

namespace stillframe {

/// Turns one question's probabilities, sample by sample, into events. Times are in seconds.
///
/// A clear yes starts an event at once, and a narrow one must be repeated. The event then lasts
/// until the answer has been a clear no twice, so that one bad frame does not cut it in two.
class EventTracker {
 public:
  struct Event {
    double start;
    double end;  ///< The first sample with a no. It means nothing until the event has ended.
    double probability;  ///< The highest so far.
  };

  enum class Step {
    kNone,
    kStarted,  ///< Its start may be an earlier sample's time.
    kEnded,
  };

  /// The two answers that end an event must be `pause` apart, or more.
  EventTracker(double threshold, double pause);

  double threshold() const { return threshold_; }

  /// A time may come again, or an earlier one, with a better answer.
  Step add(double time, double probability);
  /// For the end of the picture. Returns whether that has ended an event.
  bool finish(double time);

  /// The event that has just started or ended, or that is under way.
  const Event& event() const { return event_; }
  /// Whether the last sample is part of an event, or of what may become one.
  bool is_yes() const { return state_ == State::kUnconfirmed || state_ == State::kOn; }
  /// Whether nothing will happen unless the answer changes.
  bool is_settled() const { return state_ == State::kOff || state_ == State::kOn; }

 private:
  enum class State { kOff, kUnconfirmed, kOn, kFading };

  double threshold_;
  double clear_yes_;
  double clear_no_;
  double pause_;
  State state_ = State::kOff;
  Event event_{};
};

}  // namespace stillframe
