#pragma once

#include <optional>

namespace stillframe::feed {

/// What a packet says about its time, in seconds on its sender's clock.
struct Stamp {
  std::optional<double> shown{};    ///< Its presentation timestamp.
  std::optional<double> decoded{};  ///< Its decoding timestamp.
  double duration = 0;
  /// Whether a long step ahead is a jump of the clock, as in MPEG-TS, and not a frame that is held.
  bool may_jump = false;
};

/// Gives the packets of a stream one steady timeline from 0, across jumps of their timestamps and
/// new connections. It also tells a live stream from a recording that is piped in. All times are in
/// seconds, and `now` is on any steady clock.
class StreamClock {
 public:
  explicit StreamClock(std::optional<bool> is_live) : is_live_(is_live) {}

  /// The time of a packet that has just arrived.
  double time_of(const Stamp& stamp, double now);

  /// Says that the next packet comes from a new connection.
  void restart() { last_decoded_.reset(); }
  /// Says that the reader was kept from reading, so that its pace says nothing about the sender's.
  void forget_pace() { window_.reset(); }

  bool is_live() const { return is_live_.value_or(false); }

 private:
  struct Moment {
    double time;
    double now;
  };

  void judge_pace(Moment moment, bool is_timed);

  std::optional<bool> is_live_;
  std::optional<Moment> latest_;  // The highest time so far, and when the last packet came.
  std::optional<double> last_decoded_;
  double offset_ = 0;
  std::optional<Moment> window_;  // Where the measurement of the pace began.
};

}  // namespace stillframe::feed
