#pragma once

#include <algorithm>
#include <chrono>

namespace stillframe {

using Seconds = std::chrono::duration<double>;

/// Learns the speed of one kind of work from the steps that have completed, so that the scheduler
/// can turn a time into an amount of work.
class Pace {
 public:
  void record(double ops, Seconds time) {
    const double measured = time.count() / ops;
    // A slowdown counts at once and a speed-up by halves, since a step that is too long does more
    // harm than one that is too short.
    seconds_per_op_ = std::max(measured, (seconds_per_op_ + measured) / 2);
  }

  double ops_within(Seconds time) const { return time.count() / seconds_per_op_; }

 private:
  double seconds_per_op_ = 1e-11;  // A slow CPU's, until something has been measured.
};

}  // namespace stillframe
