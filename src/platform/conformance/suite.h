#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/platform.h"

namespace stillframe {

struct ConformanceResult {
  std::string name;
  /// The largest error of any element, divided by the root mean square of the reference's result.
  /// Infinite for a wrong shape or a NaN.
  double error = 0;
  double tolerance = 0;
  std::string obstacle{};   ///< Why the case could not be run, if it could not.
  bool is_skipped = false;  ///< The platform lacks the operation, and only some models need it.

  bool passed() const { return is_skipped || (obstacle.empty() && error <= tolerance); }
  /// "ok    add: 1.2e-07 of 0.0001"
  std::string line() const;
};

/// Compares platforms with the reference: every operation, with the same seeded inputs, in shapes
/// that fall on and off the edges of tiles, pages and chunks.
class ConformanceSuite {
 public:
  /// Computes the reference's results, which takes seconds. `dtype` sets the tolerances.
  explicit ConformanceSuite(DType dtype);

  std::vector<ConformanceResult> check(Platform& platform) const;

  /// A matrix on the host.
  struct Result {
    int columns;
    std::vector<float> values;
  };

 private:
  DType dtype_;
  std::vector<Result> expected_;  // One for each case.
};

inline std::vector<ConformanceResult> check_conformance(Platform& platform, DType dtype) {
  return ConformanceSuite(dtype).check(platform);
}

/// Runs a few of the suite's cases, which takes a moment. Returns the first that fails.
std::optional<ConformanceResult> self_test(Platform& platform);

}  // namespace stillframe
