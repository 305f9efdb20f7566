#pragma once

#include <string>
#include <vector>

#include "platform/platform.h"

namespace stillframe {

/// The largest error that a platform may make in any one element, as a share of the root mean
/// square of the reference's result. The defaults are float32's.
struct Tolerances {
  double rounded_product = 1e-4;  ///< For weights that were not packed as Precision::kExact.
  double other = 1e-4;
};

/// With 7-bit activations the error has a deviation near 0.017, and a wrong element is off by
/// about 1. Gates and activations stretch the tail.
inline constexpr Tolerances kInt8Tolerances{.rounded_product = 0.2};

struct ConformanceResult {
  std::string name;
  double error;  ///< Infinite for a wrong shape or a NaN.
  double tolerance;

  bool passed() const { return error <= tolerance; }
};

/// Runs every operation on `platform` and on the reference, with the same seeded inputs, in shapes
/// that fall on and off the edges of tiles, pages and chunks.
std::vector<ConformanceResult> check_conformance(Platform& platform, Tolerances tolerances = {});

}  // namespace stillframe
