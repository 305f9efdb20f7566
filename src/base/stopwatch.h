#pragma once

#include <chrono>

namespace stillframe {

class Stopwatch {
 public:
  using Clock = std::chrono::steady_clock;

  Clock::duration elapsed() const { return Clock::now() - start_; }

  /// Returns the elapsed time and restarts from zero.
  Clock::duration lap() {
    const Clock::duration time = elapsed();
    start_ += time;
    return time;
  }

 private:
  Clock::time_point start_ = Clock::now();
};

}  // namespace stillframe
