#pragma once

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

/// Runs every operation on `platform` and on the reference, with the same seeded inputs, in shapes
/// that fall on and off the edges of tiles, pages and chunks. `dtype` sets the tolerances.
std::vector<ConformanceResult> check_conformance(Platform& platform, DType dtype);

}  // namespace stillframe
