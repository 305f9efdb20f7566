#pragma once

#include <algorithm>
#include <chrono>

#include "models/costs.h"

namespace stillframe {

/// Learns how long the decoder takes, so that a prompt can be cut into chunks that hold up the
/// answers under way for only a moment.
class Pace {
 public:
  using Seconds = std::chrono::duration<double>;

  /// With fewer, a step spends more time reading weights than using them.
  static constexpr int kFewestRows = 16;

  explicit Pace(const StackCosts& costs) : costs_(costs) {}

  /// Of one row with `keys` before it, in operations of a product. Those of attention are not
  /// quantized, and take about three times as long.
  double work(double keys) const { return costs_.product_ops + 3 * costs_.attention_ops * keys; }

  void record(int rows, double work, Seconds time) {
    if (rows < kFewestRows) return;
    const double measured = time.count() / work;
    // A slowdown counts at once, and a speed-up by halves.
    seconds_per_work_ = std::max(measured, (seconds_per_work_ + measured) / 2);
  }

  /// How many rows with up to `keys` before them take about `time`.
  int rows_within(Seconds time, int keys) const {
    if (seconds_per_work_ == 0) return kFewestRows;
    return static_cast<int>(
        std::clamp<double>(time.count() / (seconds_per_work_ * work(keys)), kFewestRows, 1 << 24));
  }

 private:
  StackCosts costs_;
  double seconds_per_work_ = 0;
};

}  // namespace stillframe
